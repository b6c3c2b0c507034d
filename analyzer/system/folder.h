/* The files in a folder. */
#pragma once

#include "support/array.h"
#include "support/error.h"

/* A name's path in a folder, for the caller to free. */
char *folder_path(const char *folder, const char *name);

/* Appends the path of each file, hidden ones too, by name and with numbers in order. The caller
 * frees each. */
bool folder_list(const char *folder, text_list *paths, struct error *error);
