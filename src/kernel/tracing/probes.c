#include "kernel/tracing/probes.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/io/file.h"
#include "base/text.h"
#include "kernel/proc/procfs.h"
#include "kernel/sysfs.h"

#define GROUP_PREFIX "perch_tmp_"
#define COMPANION_SUFFIX "__exits"

enum {
    /* The kernel's default drops the returns of all but ten calls that sleep at once. */
    RETURNS_IN_FLIGHT = 512,

    /* A killed owner's events are closed a moment after its end of the pipe. */
    REMOVAL_ATTEMPTS = 100,
    REMOVAL_PAUSE_US = 50000,
};

static const char *file_name(bool is_user)
{
    return is_user ? "uprobe_events" : "kprobe_events";
}

/* Returns a descriptor. Truncating the file would delete every probe. */
static int open_for_commands(bool is_user, struct error *err)
{
    int status = tracefs_find(err);

    if (status)
        return status;

    AUTO_FREE char *path = string_format("%s/%s", tracefs_folder(), file_name(is_user));
    int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);

    if (fd >= 0)
        return fd;
    if (errno == ENOENT) {
        error_set(err, ENOSYS, "this kernel has no %s", is_user ? "uprobes" : "kprobes");
        return error_remedy(
            err, "Build it with %s",
            is_user ? "CONFIG_UPROBE_EVENTS=y (UPROBE_EVENT up to Linux 4.9). Linux 4.9 and "
                      "older have none on arm64, and 3.10 none on 32-bit ARM."
                    : "CONFIG_KPROBES=y and CONFIG_KPROBE_EVENTS=y (KPROBE_EVENT up to "
                      "Linux 4.9). Linux 4.4 and older have none on arm64.");
    }
    error_os(err, errno, "write %s", path);
    return error_remedy(err, "Probes need root, and a kernel that is not locked down.");
}

static int write_definition(int fd, const struct probe *probe, const char *kind)
{
    AUTO_FREE char *line = string_format("%s:%s/%s %s %s\n", kind, probe->group, probe->name,
                                         probe->place, probe->arguments);

    return file_write_all(fd, line, strlen(line));
}

/* From Linux 5.2, the log has the reason, and the command on the line below. */
static void add_logged_reason(const struct probe *probe, struct error *err)
{
    AUTO_FREE char *command = string_format(":%s/%s %s", probe->group, probe->name, probe->place);
    AUTO_FREE struct procfs files = {.root = tracefs_folder()};
    const char *previous = "", *reason = NULL;

    procfs_each_line (line, procfs_read(&files, "/error_log")) {
        if (strstr(line, "Command: "))
            reason = strstr(line, command) ? strstr(previous, "error: ") : NULL;
        previous = line;
    }
    if (reason)
        error_remedy(err, "The kernel says: %s.", reason + strlen("error: "));
}

static int explain_refusal(const struct probe *probe, int code, struct error *err)
{
    if (code == ENOENT && !probe->is_user) {
        error_set(err, code, "the kernel has no function %s", probe->place);
        return error_remedy(err, "It may be inlined, or in a module that is not loaded. "
                                 "/proc/kallsyms lists those that there are.");
    }
    error_os(err, code, "probe %s", probe->place);
    error_remedy(err, "The kernel refuses that place or those arguments. Some of its own "
                      "functions, such as those that serve probes, cannot be probed.");
    add_logged_reason(probe, err);
    return -code;
}

int probes_add(const struct probe *probe, struct error *err)
{
    AUTO_FREE char *name = string_format("%s:%s", probe->group, probe->name);

    /* The kernel would add a second place to the same event. */
    if (tracefs_has(name)) {
        error_set(err, EEXIST, "there is already an event %s", name);
        return error_remedy(
            err, "Delete it with `perch probe --del %s`, or give a name: NAME=FUNCTION.", name);
    }
    return probes_add_place(probe, err);
}

int probes_add_place(const struct probe *probe, struct error *err)
{
    AUTO_FREE char *roomy_return = string_format("r%d", RETURNS_IN_FLIGHT);
    bool replaces_return_address = probe->is_return && !probe->is_user;
    AUTO_CLOSE int fd = open_for_commands(probe->is_user, err);

    if (fd < 0)
        return fd;

    /* Before Linux 4.12, the number of returns in flight cannot be given. */
    int status = replaces_return_address ? write_definition(fd, probe, roomy_return) : -EINVAL;

    if (status == -EINVAL)
        status = write_definition(fd, probe, replaces_return_address ? "r" : "p");
    return status ? explain_refusal(probe, -status, err) : 0;
}

bool probes_share_events(void)
{
    static bool is_known, shares;

    if (!is_known && tracefs_folder()) {
        AUTO_FREE struct buffer manual = {0};

        sysfs_read_all(tracefs_folder(), &manual, "/README");
        shares = strstr(buffer_text(&manual), "\\imm-value");
        is_known = true;
    }
    return shares;
}

struct probe probe_companion(const struct probe *probe, enum probe_companion kind, unsigned number,
                             struct arena *arena)
{
    return (struct probe){.group = arena_format(arena, "%s" COMPANION_SUFFIX, probe->group),
                          .name = arena_format(arena, "%s_%c%u", probe->name,
                                               kind == COMPANION_TAIL ? 't' : 'x', number),
                          .is_user = true};
}

bool probe_is_companion(const struct probe *probe)
{
    return text_ends_with(probe->group, COMPANION_SUFFIX);
}

static int delete_event(const struct probe *probe, struct error *err)
{
    AUTO_FREE char *line = string_format("-:%s/%s\n", probe->group, probe->name);
    AUTO_CLOSE int fd = open_for_commands(probe->is_user, err);

    if (fd < 0)
        return fd;

    int status = file_write_all(fd, line, strlen(line));
    if (status)
        error_os(err, -status, "delete %s:%s", probe->group, probe->name);
    if (status == -EBUSY)
        error_remedy(err, "Something is still recording or counting it.");
    return status;
}

int probes_delete(const struct probe *probe, struct error *err)
{
    AUTO_FREE_WITH(arena_free) struct arena arena = {0};
    struct error ignored;
    int status = delete_event(probe, err);

    for (enum probe_companion kind = COMPANION_EXIT; !status && kind <= COMPANION_TAIL; kind++) {
        for (unsigned number = 0; probe->is_user; number++) {
            struct probe companion = probe_companion(probe, kind, number, &arena);

            if (!tracefs_has(arena_format(&arena, "%s:%s", companion.group, companion.name)) ||
                delete_event(&companion, &ignored) != 0)
                break;
        }
    }
    return status;
}

/* A line is KIND:GROUP/NAME PLACE ARGUMENTS. */
static void list_file(bool is_user, struct arena *arena, probe_vec *probes)
{
    AUTO_FREE struct procfs files = {.root = tracefs_folder()};

    procfs_each_line (line, procfs_read(&files, "/%s", file_name(is_user))) {
        char *rest = arena_string(arena, line);
        struct probe probe = {.is_user = is_user, .is_return = *strsep(&rest, ":") == 'r'};

        probe.group = strsep(&rest, "/");
        probe.name = strsep(&rest, " ");
        probe.place = strsep(&rest, " ");
        probe.arguments = rest ?: "";
        if (probe.place)
            vec_push(probes, probe);
    }
}

int probes_list(struct arena *arena, probe_vec *probes, struct error *err)
{
    int status = tracefs_find(err);

    if (status)
        return status;
    list_file(false, arena, probes);
    list_file(true, arena, probes);
    return 0;
}

/* Removes our probes and those of killed removers. False if one of ours is still in use. */
static bool remove_abandoned(void)
{
    AUTO_FREE_WITH(arena_free) struct arena arena = {0};
    AUTO_FREE probe_vec probes = {0};
    struct error ignored;
    bool is_done = true;

    probes_list(&arena, &probes, &ignored);
    vec_each (probe, &probes) {
        if (!text_starts_with(probe->group, GROUP_PREFIX))
            continue;

        pid_t remover = (pid_t)strtol(probe->group + strlen(GROUP_PREFIX), NULL, 10);

        if (remover == getpid())
            is_done &= delete_event(probe, &ignored) != -EBUSY;
        else if (remover > 0 && kill(remover, 0) != 0 && errno == ESRCH)
            delete_event(probe, &ignored);
    }
    return is_done;
}

static _Noreturn void wait_then_remove(const int *lifeline)
{
    sigset_t all;
    char nothing;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid();
    close(lifeline[1]);
    procfs_close_all_but(lifeline[0]);
    while (read(lifeline[0], &nothing, 1) > 0)
        continue;
    for (int i = 0; i < REMOVAL_ATTEMPTS && !remove_abandoned(); i++)
        usleep(REMOVAL_PAUSE_US);
    _exit(0);
}

int probe_group_open(struct probe_group *group, struct error *err)
{
    int lifeline[2];

    if (group->remover)
        return 0;
    if (pipe2(lifeline, O_CLOEXEC) != 0)
        return error_os(err, errno, "make a pipe");

    pid_t remover = fork();
    int code = errno;

    if (!remover)
        wait_then_remove(lifeline);
    close(lifeline[0]);
    if (remover < 0) {
        close(lifeline[1]);
        return error_os(err, code, "start the process that removes probes");
    }
    *group = (struct probe_group){.remover = remover, .lifeline_fd = lifeline[1]};
    snprintf(group->name, sizeof(group->name), GROUP_PREFIX "%d", (int)remover);
    return 0;
}

void probe_group_close(struct probe_group *group)
{
    if (!group->remover)
        return;
    close(group->lifeline_fd);
    while (waitpid(group->remover, NULL, 0) < 0 && errno == EINTR)
        continue;
    *group = (struct probe_group){0};
}
