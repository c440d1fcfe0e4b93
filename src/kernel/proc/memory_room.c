#include "kernel/proc/memory_room.h"

#include <fcntl.h>
#include <mntent.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

#include "base/io/file.h"
#include "kernel/proc/procfs.h"

struct cgroup_files {
    const char *limits[2];
    const char *usage;
    const char *inactive_cache, *active_cache; /* keys in memory.stat */
};

static const struct cgroup_files version_1 = {
    {"limit_in_bytes"}, "usage_in_bytes", "total_inactive_file", "total_active_file"};
static const struct cgroup_files version_2 = {
    {"max", "high"}, "current", "inactive_file", "active_file"};

static uint64_t room_in_system(struct procfs *files)
{
    const char *text = procfs_read(files, "/proc/meminfo");
    struct sysinfo system = {0};

    if (procfs_find(text, "MemAvailable"))
        return procfs_field_or_zero(text, "MemAvailable") * KIB;

    /* Before Linux 3.14. */
    sysinfo(&system);
    return (uint64_t)system.freeram * system.mem_unit +
           (procfs_field_or_zero(text, "Inactive(file)") +
            procfs_field_or_zero(text, "Active(file)") / 2) *
               KIB;
}

static uint64_t room_in_cgroup(struct procfs *files, const char *folder,
                               const struct cgroup_files *names)
{
    int64_t limit = INT64_MAX, value, usage;

    for (size_t i = 0; i < COUNT_OF(names->limits) && names->limits[i]; i++) {
        if (sysfs_read_i64("", &value, "%s/memory.%s", folder, names->limits[i]))
            limit = MIN(limit, value);
    }
    if (limit > INT64_MAX / 2 || !sysfs_read_i64("", &usage, "%s/memory.%s", folder, names->usage))
        return UINT64_MAX;

    const char *text = procfs_read(files, "%s/memory.stat", folder);
    uint64_t cache = procfs_field_or_zero(text, names->inactive_cache) +
                     procfs_field_or_zero(text, names->active_cache) / 2;

    return (uint64_t)MAX(limit - usage + (int64_t)cache, 0);
}

/* NULL if that hierarchy is not mounted. */
static char *find_top(bool is_version_1)
{
    AUTO_FCLOSE FILE *mounts = fopen("/proc/mounts", "re");

    for (const struct mntent *mount; mounts && (mount = getmntent(mounts));) {
        if (is_version_1 ? strcmp(mount->mnt_type, "cgroup") == 0 && hasmntopt(mount, "memory")
                         : strcmp(mount->mnt_type, "cgroup2") == 0)
            return string_copy(mount->mnt_dir);
    }
    return NULL;
}

/* A limit on any ancestor applies too. In a container the top is the container's own cgroup. */
static uint64_t room_in_cgroups(struct procfs *files)
{
    AUTO_FREE char *path = NULL;
    bool is_version_1 = false;
    uint64_t room = UINT64_MAX;

    procfs_each_line (line, procfs_read(files, "/proc/self/cgroup")) {
        char *rest = line;
        const char *controllers = strsep(&rest, ":") ? strsep(&rest, ":") : NULL;

        if (!rest || is_version_1 || (*controllers && !strstr(controllers, "memory")))
            continue;
        is_version_1 = *controllers;
        free(path);
        path = string_copy(rest);
    }

    AUTO_FREE char *top = path ? find_top(is_version_1) : NULL;

    if (!top)
        return room;

    AUTO_FREE char *folder = string_format("%s%s", top, strcmp(path, "/") == 0 ? "" : path);

    for (char *end = strchr(folder, '\0'); end && end >= folder + strlen(top);
         end = strrchr(folder, '/')) {
        *end = '\0';

        uint64_t here = room_in_cgroup(files, folder, is_version_1 ? &version_1 : &version_2);

        room = MIN(room, here);
    }
    return room;
}

uint64_t memory_available(void)
{
    AUTO_FREE struct procfs files = {.root = ""};
    uint64_t in_system = room_in_system(&files), in_cgroups = room_in_cgroups(&files);

    return MIN(in_system, in_cgroups);
}

void memory_volunteer_for_oom(void)
{
    AUTO_CLOSE int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);

    if (fd >= 0)
        file_write_all(fd, "1000", strlen("1000"));
}

bool memory_addresses_are_limited(void)
{
    struct rlimit limit;

    return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}
