/* Forks while another thread is still loading NVML. The child exits with 1 if that was so. */
#include "tests/programs/program.h"

#include <sys/wait.h>

/* The test's libnvidia-ml.so.1 makes these files as it begins to load, and when it has. */
static int nvml_progress(void) {
    return (access("began", F_OK) == 0) + (access("loaded", F_OK) == 0);
}

int main(void) {
    start(0);
    launch(load_kernel("a"), NULL, NS_PER_US);
    while (!nvml_progress())
        sleep_ms(1);
    if (fork() == 0)
        exit(nvml_progress() != 2);
    int status = 0;
    wait(&status);
    return status != 0;
}
