/* Ends a process whose `main` left by `pthread_exit`, once the program's last thread has gone. The
 * C library would do that, but the recorder's threads keep it waiting. */
#pragma once

/* As the process loads us. */
void last_thread_watch_main(void);

/* After the recorder has started a thread. */
void last_thread_expect_workers(void);
