/* Ends a process whose `main` left by `pthread_exit`, once the program's last thread has gone. The
 * C library would do that, but the recorder's threads keep it waiting. */
#pragma once

/* On the thread that loads us. */
void last_thread_watch_main(void);

/* On any thread, after the recorder has started one of its own. */
void last_thread_expect_workers(void);
