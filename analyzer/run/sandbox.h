/* Finds out whether the seccomp filters that the program will inherit, as in a container, let the
 * recorder sample stalls. The recorder cannot try, since a filter might kill the program. */
#pragma once

/* Tries in a process of its own, and sets or removes SETTINGS_FILTERS_VARIABLE. */
void sandbox_try_filters(void);
