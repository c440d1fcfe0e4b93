#include <fnmatch.h>

#include "base/io/table.h"
#include "base/number.h"
#include "base/text.h"
#include "cli/command.h"
#include "event/probe/probe_point.h"
#include "view/next_command.h"

struct settings {
    string_vec additions;
    string_vec deletions;
    const char *binary;
    bool lists_probes;
    bool lists_functions;
    bool is_quiet;
};

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec options[] = {
    {'a', "add", OPTION_STRINGS, FIELD(additions), "PROBE", "add it; the same as an operand"},
    {'x', "exec", OPTION_STRING, FIELD(binary), "FILE",
     "probe this program or library, not the kernel"},
    {'d', "del", OPTION_STRINGS, FIELD(deletions), "[GROUP:]NAME,...",
     "delete the probes that match; globs work"},
    {'l', "list", OPTION_FLAG, FIELD(lists_probes), NULL, "list the probes that there are"},
    {'F', "funcs", OPTION_FLAG, FIELD(lists_functions), NULL, "list the functions of -x FILE"},
    {'q', "quiet", OPTION_FLAG, FIELD(is_quiet), NULL, "print only errors and lists"},
    {0},
};

static void print_probes(const probe_vec *probes, struct arena *arena, FILE *out)
{
    AUTO_FREE_WITH(table_free) struct table table = {.indent = "  "};

    table_columns(&table, "<|<");
    vec_each (probe, probes) {
        const char *function = probe->is_user ? probe_point_function(probe, arena) : NULL;
        const char *arguments = probe_point_arguments(probe, arena);

        table_cell(&table, "%s:%s", probe->group, probe->name);
        table_cell(&table, "(on %s%s%s%s%s%s)", function ?: probe->place,
                   probe->is_return ? "%return" : "", function ? " in " : "",
                   function ? probe->place : "", *arguments ? " with " : "", arguments);
    }
    table_print(&table, out);
}

static int list_probes(struct arena *arena, struct error *err)
{
    AUTO_FREE probe_vec probes = {0};
    int status = probe_point_list(arena, &probes, err);

    print_probes(&probes, arena, stdout);
    return status;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static int list_functions(const char *binary, struct arena *arena, struct error *err)
{
    AUTO_FREE string_vec names = {0};
    int status = probe_point_functions(binary, arena, &names, err);

    vec_sort(&names, compare_names);
    vec_each (name, &names) {
        if (name == names.items || strcmp(name[-1], *name) != 0)
            puts(text_clean(arena, *name));
    }
    return status;
}

static int delete_matching(const char *pattern, bool is_quiet, struct arena *arena,
                           struct error *err)
{
    AUTO_FREE probe_vec probes = {0};
    bool has_matched = false;
    int status = probe_point_list(arena, &probes, err);

    vec_each (probe, &probes) {
        const char *name = arena_format(arena, "%s:%s", probe->group, probe->name);

        if (status || fnmatch(pattern, strchr(pattern, ':') ? name : probe->name, 0) != 0)
            continue;
        has_matched = true;
        status = probes_delete(probe, err);
        if (!status && !is_quiet)
            fprintf(stderr, "Removed event: %s\n", name);
    }
    if (status || has_matched || strpbrk(pattern, "*?["))
        return status;
    error_set(err, ENOENT, "there is no probe %s", pattern);
    return error_remedy(err, "`perch probe --list` shows them.");
}

static void print_added(const probe_vec *added, struct arena *arena)
{
    AUTO_FREE struct buffer line = {0};

    fprintf(stderr, "Added new event%s:\n", plural(added->count));
    print_probes(added, arena, stderr);
    buffer_put_text(&line, "perch record");
    vec_each (probe, added)
        buffer_print(&line, " -e %s:%s", probe->group, probe->name);
    buffer_put_text(&line, " -a -- sleep 1");
    next_command_print_measurement(stderr, "\nNext: ", buffer_text(&line));
    fputs("Probes stay until `perch probe --del EVENT`, or the next boot.\n", stderr);
}

/* Adds all the probes, or on failure none. */
static int add_probes(const struct settings *settings, struct arena *arena, struct error *err)
{
    AUTO_FREE probe_vec added = {0};
    struct error ignored;
    int status = 0;

    vec_each (text, &settings->additions) {
        struct probe probe = {0};

        status = status ?: probe_point_add(NULL, settings->binary, *text, arena, &probe, err);
        if (!status)
            vec_push(&added, probe);
    }
    vec_each (probe, &added) {
        if (status)
            probes_delete(probe, &ignored);
    }
    if (!status && added.count && !settings->is_quiet)
        print_added(&added, arena);
    return status;
}

/* A list with commas. FUNCTION%return stands for the event that it made. */
static int delete_listed(const char *list, bool is_quiet, struct arena *arena, struct error *err)
{
    char *rest = arena_string(arena, list);
    int status = 0;

    for (char *word; !status && (word = strsep(&rest, ","));) {
        const char *name = strsep(&word, "%");

        status = delete_matching(word ? arena_format(arena, "%s__%s", name, word) : name, is_quiet,
                                 arena, err);
    }
    return status;
}

/* As in perf, the operands are one probe: a function, then its arguments. */
static void take_operands(const struct invocation *call, struct arena *arena, string_vec *additions)
{
    const char *text = "";

    for (char **word = call->operands; *word; word++)
        text = arena_format(arena, "%s %s", text, *word);
    if (*text)
        vec_push(additions, text);
}

static int run(const struct invocation *call, struct error *err)
{
    struct settings *settings = call->settings;
    AUTO_FREE_WITH(arena_free) struct arena arena = {0};
    int status = 0;

    if (settings->lists_functions && !settings->binary)
        return error_usage(err, "-F needs -x FILE; /proc/kallsyms lists the kernel's functions");
    if (!call->operand_count && !settings->additions.count && !settings->deletions.count &&
        !settings->lists_probes && !settings->lists_functions)
        return error_usage(err, "name a function to probe, or give --list or --del");
    take_operands(call, &arena, &settings->additions);
    vec_each (pattern, &settings->deletions)
        status = status ?: delete_listed(*pattern, settings->is_quiet, &arena, err);
    status = status ?: add_probes(settings, &arena, err);
    if (!status && settings->lists_probes)
        status = list_probes(&arena, err);
    if (!status && settings->lists_functions)
        status = list_functions(settings->binary, &arena, err);
    return status;
}

const struct command command_probe = {
    .name = "probe",
    .topic = TOPIC_MEASURE,
    .summary = "make an event of any function, in the kernel or in a program",
    .operands = "[[NAME=]FUNCTION[+OFFSET][%return] [ARGUMENT...]]",
    .description = "Adds a tracepoint at a function's entry or return, for stat, record and top.\n"
                   "An argument is $arg1, $retval or a register such as %x0, with a name and a\n"
                   "type if you like: size=$arg3:u32, path=+0($arg1):string.\n"
                   "\n"
                   "For one run there is no need to add anything: -e kprobe:FUNCTION and\n"
                   "-e uprobe:FILE:FUNCTION leave nothing behind. Record an entry and its return\n"
                   "together, and `report` shows the function's latency.",
    .examples = "perch probe --add vfs_read --add vfs_read%return\n"
                "perch probe -x ./app 'parse length=$arg2:u32'\n"
                "perch probe --list\n"
                "perch probe --del 'probe_app:*'",
    .options = (const struct option_group[]){{options, 0}, {0}},
    .settings_size = sizeof(struct settings),
    .run = run,
};
