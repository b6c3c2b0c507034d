#include "analyzer/run/no_session.h"

#include "analyzer/symbols/elf_file.h"
#include "support/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

static char *find_program(const char *program) {
    const char *folders = strchr(program, '/') ? NULL : getenv("PATH");
    for (const char *at = folders; at;) {
        int length = (int)strcspn(at, ":");
        char *path = memory_format("%.*s%s%s", length, at, length ? "/" : "", program);
        if (access(path, X_OK) == 0)
            return path;
        free(path);
        at = at[length] ? at + length + 1 : NULL;
    }
    return memory_copy_text(program);
}

static bool gains_privileges(const char *path) {
    struct stat info;
    if (stat(path, &info) != 0)
        return false;
    return (info.st_mode & S_ISUID && info.st_uid != getuid()) ||
           (info.st_mode & S_ISGID && info.st_gid != getgid()) ||
           (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
}

static bool uses_loader(Elf *elf) {
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++)
        if (header.p_type == PT_INTERP)
            return true;
    return false;
}

static const char *reason_in_file(const char *path) {
    if (gains_privileges(path))
        return "gains privileges (setuid, setgid or capabilities), so the loader ignored "
               "LD_PRELOAD. Profile a plain copy, or put warpline run after sudo";
    Elf *elf = elf_file_open(path);
    const char *reason = NULL;
    if (elf && gelf_getclass(elf) != ELFCLASS64)
        reason = "is a 32-bit program, which cannot load the recorder";
    else if (elf && !uses_loader(elf))
        reason = "is statically linked, so it did not load the recorder. If it starts the CUDA "
                 "program, as docker does, put warpline run on that program's command line";
    elf_end(elf);
    return reason;
}

char *no_session_explain(const char *program) {
    char *path = find_program(program);
    const char *reason = reason_in_file(path);
    free(path);
    if (!reason)
        reason = "never called CUDA, or went around the recorder: by dlmopen or RTLD_DEEPBIND, "
                 "or in a process without LD_PRELOAD (sudo, ssh, env -i, a container). "
                 "warpline doctor checks the set-up";
    return memory_format("%s %s", program, reason);
}
