/* Finds libwarpline.so, and arranges for the programs that this process starts to load it. */
#pragma once

#include "support/error.h"

#define RECORDER_FILE "libwarpline.so"

/* The recorder that was installed with this executable: a real path, for the caller to free. */
char *recorder_find(struct error *error);

/* Adds it to LD_PRELOAD, after what is there and in place of any other copy. */
bool recorder_preload(const char *path, struct error *error);

/* LD_PRELOAD without any copy of the recorder, for the caller to free. */
char *recorder_other_preloads(void);
