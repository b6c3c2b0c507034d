/* Usage: deny locks|unsharing|wide_ranges|reading|asking PROGRAM...
 *
 * Runs a program on a system that refuses file locks, as some cluster file systems do, or that
 * refuses a thread its own descriptors, as older container runtimes do. Older versions of gVisor
 * allow that only through a `close_range` that stays within INT_MAX. With `reading`, it
 * kills a process that calls `process_vm_readv`, as a hardened service may. With `asking`, it also
 * refuses `prctl`. */
#include "tests/programs/program.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum { CALL_CLOSE_RANGE = 436 };

#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define REFUSE(value, error)                                                                       \
    BPF_JUMP(BPF_JMP | BPF_JEQ, value, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | (error))
#define ALLOW BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)

static struct sock_filter locks[] = {LOAD(nr),
                                     BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_fcntl, 1, 0),
                                     ALLOW,
                                     LOAD(args[1]),
                                     REFUSE(F_GETLK, ENOLCK),
                                     REFUSE(F_SETLK, ENOLCK),
                                     REFUSE(F_SETLKW, ENOLCK),
                                     ALLOW};
static struct sock_filter unsharing[] = {LOAD(nr), REFUSE(CALL_CLOSE_RANGE, ENOSYS),
                                         REFUSE(SYS_unshare, EPERM), ALLOW};

static struct sock_filter wide_ranges[] = {LOAD(nr),
                                           REFUSE(SYS_unshare, EPERM),
                                           BPF_JUMP(BPF_JMP | BPF_JEQ, CALL_CLOSE_RANGE, 1, 0),
                                           ALLOW,
                                           LOAD(args[1]),
                                           BPF_JUMP(BPF_JMP | BPF_JGT, INT32_MAX, 0, 1),
                                           BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EINVAL),
                                           ALLOW};

static struct sock_filter reading[] = {LOAD(nr),
                                       BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_process_vm_readv, 0, 1),
                                       BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS), ALLOW};

static struct sock_filter asking[] = {LOAD(nr), REFUSE(SYS_prctl, EPERM),
                                      BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_process_vm_readv, 0, 1),
                                      BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS), ALLOW};

#define FILTER(name)                                                                               \
    (struct sock_fprog) {                                                                          \
        COUNT_OF(name), name                                                                       \
    }

int main(int count, char **words) {
    EXPECT(count > 2, true);
    struct sock_fprog filter = strcmp(words[1], "locks") == 0       ? FILTER(locks)
                               : strcmp(words[1], "unsharing") == 0 ? FILTER(unsharing)
                               : strcmp(words[1], "reading") == 0   ? FILTER(reading)
                               : strcmp(words[1], "asking") == 0    ? FILTER(asking)
                                                                    : FILTER(wide_ranges);
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
    return execv(words[2], words + 2);
}
