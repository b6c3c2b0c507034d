/* Files and folders. A function that returns false has set errno. */
#pragma once

#include <stdbool.h>

/* Links are followed. These two do not say why they are false. */
bool file_is_regular(const char *path);
bool file_is_folder(const char *path);

/* Makes a folder and any missing parents. */
bool file_make_folders(const char *path);

/* Replaces the contents of `to`, which only its owner can read if it is new. */
bool file_copy(const char *from, const char *to);

/* $TMPDIR, or else /tmp. */
const char *file_temporary_folder(void);
