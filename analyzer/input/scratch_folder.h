/* The process's one temporary folder of plain files, which is removed even if a signal ends it. */
#pragma once

#include "support/error.h"

/* Its path, after making it for the first user. NULL if it cannot be made. */
const char *scratch_folder_acquire(struct error *error);

/* The last user's release removes it, with its files. */
void scratch_folder_release(void);
