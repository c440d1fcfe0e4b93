#include "kernel/tracing/tracefs.h"

#include <fnmatch.h>
#include <limits.h>
#include <mntent.h>
#include <unistd.h>

#include "base/io/file.h"
#include "kernel/sysfs.h"

static char found[PATH_MAX]; /* the folder, once tracefs_find has succeeded */

/* Puts the folder's path in `found`. Sets `*is_forbidden` if it may not be read. */
static bool try_folder(const char *mount_point, const char *below, bool *is_forbidden)
{
    snprintf(found, sizeof(found), "%s%s%s", sysfs_root(), mount_point, below);

    AUTO_FREE char *events = string_format("%s/events", found);
    bool is_readable = access(events, R_OK | X_OK) == 0;

    *is_forbidden |= !is_readable && errno == EACCES;
    return is_readable;
}

static bool try_mounts(bool *is_forbidden)
{
    AUTO_FREE char *path = string_format("%s/proc/mounts", sysfs_root());
    AUTO_FCLOSE FILE *mounts = fopen(path, "re");

    for (const struct mntent *mount; mounts && (mount = getmntent(mounts));) {
        bool is_debugfs = strcmp(mount->mnt_type, "debugfs") == 0;

        if ((is_debugfs || strcmp(mount->mnt_type, "tracefs") == 0) &&
            try_folder(mount->mnt_dir, is_debugfs ? "/tracing" : "", is_forbidden))
            return true;
    }
    return false;
}

static bool file_has_word(const char *path, const char *word)
{
    AUTO_FREE struct buffer text = {0};

    return sysfs_read_all(sysfs_root(), &text, "%s", path) && strstr(buffer_text(&text), word);
}

static int explain_absence(bool is_forbidden, struct error *err)
{
    if (is_forbidden) {
        error_set(err, EACCES, "no permission to read tracefs");
        return error_remedy(err, "Run as root.");
    }
    if (file_has_word("/proc/filesystems", "tracefs")) {
        error_set(err, ENOENT, "tracefs is not mounted");
        return error_remedy(err, "Run as root: mount -t tracefs tracefs /sys/kernel/tracing");
    }

    /* Before Linux 4.1 it is a part of debugfs. */
    bool may_be_in_debugfs = file_has_word("/proc/filesystems", "debugfs") &&
                             !file_has_word("/proc/mounts", " debugfs ");

    error_set(err, ENOSYS, "this kernel has no tracefs, and so no tracepoints");
    return error_remedy(
        err, "Build it with CONFIG_FTRACE=y and CONFIG_ENABLE_DEFAULT_TRACERS=y.%s",
        may_be_in_debugfs
            ? " Before Linux 4.1, first try: mount -t debugfs debugfs /sys/kernel/debug"
            : "");
}

int tracefs_find(struct error *err)
{
    static bool is_known;
    bool is_forbidden = false;

    if (!is_known)
        is_known =
            try_folder("/sys/kernel/tracing", "", &is_forbidden) || try_mounts(&is_forbidden);
    return is_known ? 0 : explain_absence(is_forbidden, err);
}

const char *tracefs_folder(void)
{
    struct error ignored;

    return tracefs_find(&ignored) == 0 ? found : NULL;
}

int tracefs_list(const char *pattern, struct arena *arena, string_vec *names, struct error *err)
{
    AUTO_FREE char *system_pattern = string_copy(pattern);
    char *event_pattern = system_pattern;
    AUTO_FREE string_vec systems = {0}, events = {0};
    int status = tracefs_find(err);

    if (status)
        return status;
    strsep(&event_pattern, ":");
    sysfs_list(found, arena, &systems, "/events");
    vec_each (system, &systems) {
        /* The function tracer's own records are not tracepoints. */
        if (fnmatch(system_pattern, *system, 0) != 0 || strcmp(*system, "ftrace") == 0)
            continue;
        events.count = 0;
        sysfs_list(found, arena, &events, "/events/%s", *system);
        vec_each (event, &events) {
            if (fnmatch(event_pattern ?: "*", *event, 0) == 0 && strcmp(*event, "enable") != 0 &&
                strcmp(*event, "filter") != 0)
                vec_push(names, arena_format(arena, "%s:%s", *system, *event));
        }
    }
    return 0;
}

int tracefs_describe(const char *name, struct arena *arena, struct tracepoint *tracepoint,
                     struct error *err)
{
    char *event = arena_string(arena, name);
    AUTO_FREE struct buffer text = {0};
    const char *id = NULL;
    int status = tracefs_find(err);

    if (status)
        return status;
    tracepoint->system = strsep(&event, ":");
    tracepoint->name = event;
    errno = 0;
    if (event && sysfs_read_all(found, &text, "/events/%s/%s/format", tracepoint->system, event))
        id = strstr(buffer_text(&text), "\nID: ");
    if (!id && errno == EACCES)
        return explain_absence(true, err);
    if (!id)
        return error_set(err, ENOENT, "this kernel has no tracepoint %s", name);
    tracepoint->id = strtoull(id + strlen("\nID: "), NULL, 10);
    tracepoint->format = arena_string(arena, buffer_text(&text));
    return 0;
}

const char *tracefs_constant_strings(struct arena *arena)
{
    AUTO_FREE struct buffer text = {0};
    const char *folder = tracefs_folder();

    if (!folder || !sysfs_read_all(folder, &text, "/printk_formats"))
        return "";
    return arena_string(arena, buffer_text(&text));
}

bool tracefs_has(const char *name)
{
    AUTO_FREE_WITH(arena_free) struct arena arena = {0};
    struct tracepoint tracepoint;
    struct error ignored;

    return tracefs_describe(name, &arena, &tracepoint, &ignored) == 0;
}
