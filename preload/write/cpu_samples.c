#include "preload/write/cpu_samples.h"

#include "preload/base/clock.h"
#include "preload/base/descriptors.h"
#include "schema/tables.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#define SAMPLE_EVERY_NS (500 * NS_PER_MS)

static struct rusage last;
static int64_t last_ns;
static double quota_cores; /* 0 for none. */

/* A container's limit: "200000 100000" is two cores, and "max 100000" none. */
static double read_quota(void) {
    char text[64] = "", *period = NULL;
    int file = descriptors_open("/sys/fs/cgroup/cpu.max", O_RDONLY, 0);
    if (file < 0)
        return 0;
    long long quota = read(file, text, sizeof text - 1) > 0 ? strtoll(text, &period, 10) : 0;
    descriptors_close(file);
    return quota > 0 ? (double)quota / (double)MAX(strtoll(period, NULL, 10), 1) : 0;
}

static double usable_cores(void) {
    cpu_set_t allowed;
    double cores = sched_getaffinity(getpid(), sizeof allowed, &allowed) == 0
                       ? CPU_COUNT(&allowed)
                       : (double)sysconf(_SC_NPROCESSORS_ONLN);
    return quota_cores > 0 ? MIN(cores, quota_cores) : cores;
}

void cpu_samples_start(void) {
    quota_cores = read_quota();
    getrusage(RUSAGE_SELF, &last);
    last_ns = clock_now_ns();
}

static int64_t since_ns(struct timeval now, struct timeval before) {
    return (now.tv_sec - before.tv_sec) * NS_PER_S + (now.tv_usec - before.tv_usec) * NS_PER_US;
}

void cpu_samples_store(struct session *session, bool is_last) {
    struct rusage now;
    int64_t now_ns = clock_now_ns();
    if ((now_ns - last_ns < SAMPLE_EVERY_NS && !is_last) || getrusage(RUSAGE_SELF, &now) != 0)
        return;
    int64_t user_ns = since_ns(now.ru_utime, last.ru_utime);
    int64_t system_ns = since_ns(now.ru_stime, last.ru_stime);
    double share = (double)(user_ns + system_ns) / (double)(now_ns - last_ns) / usable_cores();
    STORE_ROW(session, cpu_sample_row, .end_ns = now_ns, .start_ns = last_ns,
              .utilization = 100 * MIN(share, 1), .user_ns = user_ns, .system_ns = system_ns,
              .voluntary_switches = now.ru_nvcsw - last.ru_nvcsw,
              .involuntary_switches = now.ru_nivcsw - last.ru_nivcsw,
              .minor_faults = now.ru_minflt - last.ru_minflt,
              .major_faults = now.ru_majflt - last.ru_majflt);
    last = now;
    last_ns = now_ns;
}
