/* Asks the dynamic loader for symbols and libraries, without disturbing the program's own look-ups.
 *
 * Any thread, but never under our lock: a library's constructor holds the loader's lock, and may
 * call us. Only `loader_fail` leaves anything for `dlerror` to report. */
#pragma once

#include <stdbool.h>

#define EXPORTED __attribute__((visibility("default")))
#define UNINSTRUMENTED __attribute__((no_sanitize("address", "thread", "undefined")))

typedef void *dlsym_function(void *handle, const char *name);

/* The dlsym that we hide: another interposer's, or glibc's. Takes no lock and allocates nothing. */
dlsym_function *loader_chained_dlsym(void);

/* Each asks glibc itself, and returns NULL if there is no such symbol. */
void *loader_symbol(void *handle, const char *name);
void *loader_global_symbol(const char *name);
void *loader_next_symbol(const char *name);
void *loader_driver_symbol(const char *name); /* Loads no driver, but keeps one that is loaded. */
void *loader_symbol_of(const void *address, const char *name); /* Within that address's library. */

/* Another library's function of that name, whatever its scope. That library stays loaded. */
void *loader_hidden_function(const char *name);

/* Returns NULL and sets `dlerror`, as a look-up of this name would without us. */
void *loader_fail(const char *name);

/* Loads a library privately, for good. NULL if it is not installed. */
void *loader_open(const char *library);
int loader_close(void *handle);

/* Whether the address is in the program, or in a library searched before ours. */
bool loader_precedes_us(const void *address);
bool loader_is_driver_export(const void *address);
const char *loader_own_path(void);

/* Sets an unset variable with glibc's own setenv: a shell's is not ready before its main. */
void loader_default_variable(const char *name, const char *value);
