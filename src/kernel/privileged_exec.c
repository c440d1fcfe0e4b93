#include "kernel/privileged_exec.h"

#include <limits.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/io/file.h"

/* As execvp searches. */
static bool find_program(const char *name, char path[PATH_MAX], struct stat *file)
{
    const char *folders = strchr(name, '/') ? "" : getenv("PATH") ?: "/usr/local/bin:/bin:/usr/bin";

    do {
        int length = (int)strcspn(folders, ":");

        snprintf(path, PATH_MAX, "%.*s%s%s", length, folders, length ? "/" : "", name);
        if (stat(path, file) == 0 && S_ISREG(file->st_mode) && access(path, X_OK) == 0)
            return true;
        folders += length;
    } while (*folders++);
    return false;
}

/* The kernel ignores a script's set-ID bits and capabilities. */
static bool is_script(const char *path)
{
    AUTO_FCLOSE FILE *file = fopen(path, "re");

    return file && getc(file) == '#' && getc(file) == '!';
}

bool privileged_exec_is_likely(const char *name)
{
    char path[PATH_MAX];
    struct stat file;
    struct statvfs mount;

    if (!find_program(name, path, &file))
        return false;
    if (geteuid() != getuid() || getegid() != getgid() || access(path, R_OK) != 0)
        return true;

    bool sets_user = (file.st_mode & S_ISUID) && file.st_uid != geteuid();
    bool sets_group =
        (file.st_mode & S_ISGID) && (file.st_mode & S_IXGRP) && file.st_gid != getegid();
    bool gives_capabilities = geteuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0;

    return (sets_user || sets_group || gives_capabilities) && !is_script(path) &&
           !(statvfs(path, &mount) == 0 && (mount.f_flag & ST_NOSUID)) &&
           prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1;
}

bool privileged_exec_may_be_traced(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

    return syscall(SYS_capget, &header, sets) == 0 && (sets[0].effective >> CAP_SYS_PTRACE & 1);
}
