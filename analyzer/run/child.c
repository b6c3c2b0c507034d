#include "analyzer/run/child.h"

#include "analyzer/text/terminal.h"
#include "support/macros.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNALLED = 128 };

static struct {
    bool taken;
    sigset_t blocked, given_mask;
    struct sigaction given_child_action;
} signals;

static void take_signals(void) {
    /* Job control acts on the whole process group, and the shell must see this process stop. */
    static const int JOB_CONTROL[] = {SIGTSTP, SIGTTIN, SIGTTOU};
    if (signals.taken)
        return;
    signals.taken = true;
    sigfillset(&signals.blocked);
    for (size_t i = 0; i < COUNT_OF(JOB_CONTROL); i++)
        sigdelset(&signals.blocked, JOB_CONTROL[i]);
    sigprocmask(SIG_BLOCK, &signals.blocked, &signals.given_mask);
    /* While SIGCHLD is ignored, the kernel throws a child's status away. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &signals.given_child_action);
}

static bool has_reached_child(const siginfo_t *info, pid_t child) {
    /* A terminal signals the whole group, but tells only the session's leader of a hang-up. */
    if (info->si_code == SI_KERNEL)
        return info->si_signo == SIGINT || info->si_signo == SIGQUIT ||
               info->si_signo == SIGWINCH || (info->si_signo == SIGHUP && getsid(0) != getpid());
    return info->si_pid == child;
}

static int forward_until_end(pid_t child) {
    int status = 0;
    siginfo_t info;
    while (waitpid(child, &status, WNOHANG) == 0)
        if (sigwaitinfo(&signals.blocked, &info) > 0 && info.si_signo != SIGCHLD &&
            !has_reached_child(&info, child))
            kill(child, info.si_signo);
    /* What is left was meant for this child, not for the next. */
    while (sigtimedwait(&signals.blocked, &info, &(struct timespec){0}) > 0)
        ;
    return status;
}

bool child_run(int (*body)(void *), void *argument, int *status, struct error *error) {
    take_signals();
    fflush(stdout);
    pid_t parent = getpid(), child = fork();
    if (child < 0)
        return error_set(error, "cannot start a process: %s", strerror(errno));
    if (child > 0) {
        *status = forward_until_end(child);
        return true;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        raise(SIGKILL);
    sigaction(SIGCHLD, &signals.given_child_action, NULL);
    sigprocmask(SIG_SETMASK, &signals.given_mask, NULL);
    int result = body(argument);
    fflush(stdout);
    _exit(result);
}

int child_execute(char **argv) {
    execvp(argv[0], argv);
    int cause = errno;
    bool is_command = cause == ENOENT && !strchr(argv[0], '/');
    bool lacks_interpreter = cause == ENOENT && !is_command && access(argv[0], F_OK) == 0;
    terminal_message("%s: %s", argv[0],
                     is_command          ? "command not found"
                     : lacks_interpreter ? "the interpreter that it names is missing"
                                         : strerror(cause));
    return cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

int child_imitate_end(int status) {
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    int number = WTERMSIG(status);
    /* A core of this process would replace the program's. */
    prctl(PR_SET_DUMPABLE, 0);
    signal(number, SIG_DFL);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    return EXIT_SIGNALLED + number; /* A container's first process cannot signal itself. */
}
