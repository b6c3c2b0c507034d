/* One progress bar on stderr, drawn only on a terminal and only once the work proves slow. */
#pragma once

/* `share` is 0 to 1. Cheap enough to call for every few thousand rows. */
void progress_show(const char *verb, double share);

/* Erases the bar. Call it before printing anything else. */
void progress_end(void);
