/* Tells which seccomp filters a thread is under. One may answer a rare system call by killing the
 * process, and cannot be read. */
#pragma once

/* How many the calling thread has: filters are only ever added. 0 also where Linux does not say, as
 * before 5.9. It opens a file for a moment. */
int seccomp_count_filters(void);
