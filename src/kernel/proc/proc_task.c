#include "kernel/proc/proc_task.h"

#include <string.h>

#include "base/io/file.h"
#include "base/text.h"

#define TASK_FLAG_EXITING 0x4 /* the kernel's PF_EXITING */
#define STAT_FILE_SIZE 1024

bool proc_task_parse(char *text, struct proc_task *task)
{
    /* A name may hold anything, brackets too, but no later field has one. */
    char *open = text ? strchr(text, '(') : NULL;
    char *close = open ? strrchr(open, ')') : NULL;
    char *words[42]; /* numbered as in proc(5), where the name is the second */

    if (!close)
        return false;
    *close = '\0';
    procfs_split(close + 1, words + 3, COUNT_OF(words) - 3);
    *task = (struct proc_task){
        .state = words[3][0],
        .parent = procfs_number(words[4]),
        .flags = procfs_number(words[9]),
        .threads = procfs_number(words[20]),
        .rss_pages = procfs_number(words[24]),
        .minor_faults = procfs_number(words[10]),
        .major_faults = procfs_number(words[12]),
        .user_ticks = procfs_number(words[14]),
        .system_ticks = procfs_number(words[15]),
        .children_user_ticks = procfs_number(words[16]),
        .children_system_ticks = procfs_number(words[17]),
        .nice = procfs_number(words[19]),
        .start_ticks = procfs_number(words[22]),
        .last_cpu = procfs_number(words[39]),
        .realtime_priority = procfs_number(words[40]),
        .policy = procfs_number(words[41]),
    };
    snprintf(task->comm, sizeof(task->comm), "%s", open + 1);
    return task->start_ticks != PROCFS_MISSING;
}

bool proc_task_read(struct procfs *files, int pid, struct proc_task *task)
{
    return proc_task_parse(procfs_read(files, "/proc/%d/stat", pid), task);
}

bool proc_process_read(int pid, struct proc_task *task)
{
    char text[STAT_FILE_SIZE];

    return sysfs_read("", text, sizeof(text), "/proc/%d/stat", pid) && proc_task_parse(text, task);
}

bool proc_thread_read(int pid, int tid, struct proc_task *task)
{
    char text[STAT_FILE_SIZE];

    return sysfs_read("", text, sizeof(text), "/proc/%d/task/%d/stat", pid, tid) &&
           proc_task_parse(text, task);
}

bool proc_process_is_running(int pid)
{
    struct proc_task task;

    return proc_process_read(pid, &task) && !(task.flags & TASK_FLAG_EXITING);
}

bool proc_task_is_named(struct procfs *files, int pid, const struct proc_task *task,
                        const char *name)
{
    if (strcmp(task->comm, name) == 0)
        return true;

    const char *first_argument = procfs_read(files, "/proc/%d/cmdline", pid);

    return first_argument &&
           (strcmp(first_argument, name) == 0 || strcmp(path_name(first_argument), name) == 0);
}

void proc_task_split_lists(const string_vec *lists, struct arena *arena, string_vec *words)
{
    vec_each (list, lists) {
        char *rest = arena_string(arena, *list);

        /* Spaces separate only pids, as in "$(pidof app)", since a name may contain one. */
        const char *separators = rest[strspn(rest, "0123456789, \t\n")] ? "," : ", \t\n";

        for (char *word; (word = strsep(&rest, separators));) {
            if (*(word = text_trim(word)))
                vec_push(words, word);
        }
    }
}

uint64_t proc_task_pss(struct procfs *files, int pid)
{
    /* Before Linux 4.14 there is only the line for each mapping. */
    AUTO_FCLOSE FILE *file = procfs_open(files, format_short("/proc/%d/smaps_rollup", pid).text)
                                 ?: procfs_open(files, format_short("/proc/%d/smaps", pid).text);
    uint64_t total = PROCFS_MISSING;
    char line[256];

    while (file && fgets(line, sizeof(line), file)) {
        uint64_t size = procfs_field(line, "Pss");

        if (size != PROCFS_MISSING)
            total = total == PROCFS_MISSING ? size : total + size;
    }
    return total;
}
