/* In place of NVML, it takes long to load, and has none of its functions. See early_fork.c. */
#include <fcntl.h>
#include <unistd.h>

__attribute__((constructor)) static void load_slowly(void) {
    close(creat("began", 0600));
    usleep(500000);
    close(creat("loaded", 0600));
}
