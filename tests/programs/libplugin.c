/* A plugin that brings the driver with it, for programs that do not link it. */
#include "tests/programs/program.h"

#include <dlfcn.h>

/* Names that only look like the driver's. */
int cudnnCreate(void) {
    return 1;
}

int curl_easy_init(void) {
    return 2;
}

int cuLaunchKernelHelper(void) {
    return 3;
}

/* A newer SQLite than the recorder's. */
const char *sqlite3_libversion(void) {
    return "99.0";
}

void plugin_print_sqlite(void) {
    puts(sqlite3_libversion());
}

/* The answers depend on which library glibc takes the caller to be. */
void plugin_print_scopes(void) {
    printf("own symbol by default: %d\n", dlsym(RTLD_DEFAULT, "cudnnCreate") == cudnnCreate);
    printf("own symbol next: %d\n", dlsym(RTLD_NEXT, "cudnnCreate") != NULL);
    printf("dependency next: %d\n", dlsym(RTLD_NEXT, "cuDeviceGetCount") != NULL);
}

void plugin_launch(void) {
    start(0);
    launch(load_kernel("from_plugin"), NULL, 0);
}

__attribute__((constructor)) static void launch_when_loaded(void) {
    if (getenv("LAUNCH_WHEN_LOADED"))
        plugin_launch();
}
