/* Answers the `dlopen`, `dlsym` and `dlclose` with which NVTX loads the recorder.
 *
 * NVTX makes these calls on a program's thread, and only because we have set its variable. If they
 * reached glibc they would reset that thread's `dlerror`. Any thread. */
#pragma once

#include "preload/base/loader.h"

/* Each returns the function to run in glibc's place, or NULL if the call is not NVTX's. */
dlopen_function *nvtx_loading_choose_dlopen(const char *path);
dlsym_function *nvtx_loading_choose_dlsym(void *handle, const char *name);

/* Whether this is NVTX closing the handle that it was lent. */
bool nvtx_loading_take_back(void *handle);
