#include <fnmatch.h>
#include <strings.h>

#include "base/io/output.h"
#include "cli/command.h"
#include "count/result_build.h"
#include "feature/list/catalogue_print.h"
#include "kernel/sysfs.h"

struct settings {
    enum output_format format;
    const char *board;
    const char *output;
    bool shows_missing;
    bool only_names;
};

struct selection {
    unsigned kinds; /* a bit for each that was named */
    string_vec patterns;
};

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec options[] = {
    {'a', "all", OPTION_FLAG, FIELD(shows_missing), NULL,
     "also show what this board lacks, and why"},
    {0, "raw-dump", OPTION_FLAG, FIELD(only_names), NULL, "print only the names, on one line"},
    FORMAT_OPTION(FIELD(format), TEXT_OR_JSON),
    {'o', "output", OPTION_STRING, FIELD(output), "FILE", "write to FILE"},
    {0, "board", OPTION_STRING, FIELD(board), "NAME|FILE",
     "take this to be the board, whatever the device tree says"},
    {0},
};

static void select_word(struct selection *selection, const char *word)
{
    static const char *const long_words[CATALOGUE_KIND_COUNT] = {
        "hardware", "software", "hwcache", "pmus", "tracepoints", "metrics"};

    for (unsigned kind = 0; kind < CATALOGUE_KIND_COUNT; kind++) {
        if (strcasecmp(word, catalogue_kind_words[kind]) == 0 ||
            strcasecmp(word, long_words[kind]) == 0) {
            selection->kinds |= 1U << kind;
            return;
        }
    }
    if (strcasecmp(word, "metricgroup") == 0)
        selection->kinds |= 1U << CATALOGUE_METRIC;
    else
        vec_push(&selection->patterns, word);
}

/* A word without wildcards may be any part of a name. */
static bool matches(const char *pattern, const char *name)
{
    return strpbrk(pattern, "*?[") ? *name && fnmatch(pattern, name, FNM_CASEFOLD) == 0
                                   : strcasestr(name, pattern) != NULL;
}

/* Any spelling that -e takes, such as r8 for r08, also of an event that the board lacks. */
static bool spells(const struct topology *topology, const char *word, const char *name)
{
    topology_each (cluster, topology) {
        const struct core_event *event = core_find_spelling(&cluster->core, word);

        if (event && strcmp(event->name, name) == 0)
            return true;
    }
    return false;
}

static bool is_selected(const struct topology *topology, const struct selection *selection,
                        const struct catalogue_entry *entry)
{
    vec_each (pattern, &selection->patterns) {
        if (matches(*pattern, entry->name) || matches(*pattern, entry->alias) ||
            matches(*pattern, entry->groups) || strcasecmp(*pattern, entry->code) == 0 ||
            (entry->kind == CATALOGUE_PMU && spells(topology, *pattern, entry->name)))
            return true;
    }
    return !selection->patterns.count;
}

/* Tracepoints are too many to list unasked. A kind that fails is an error only if it was named. */
static int collect(struct catalogue *catalogue, const struct selection *selection,
                   const struct settings *settings, struct error *err)
{
    bool wants_tracepoints = selection->patterns.count || settings->only_names;

    for (enum catalogue_kind kind = 0; kind < CATALOGUE_KIND_COUNT; kind++) {
        bool is_named = selection->kinds >> kind & 1;
        bool is_usual = kind == CATALOGUE_TRACEPOINT
                            ? wants_tracepoints
                            : kind != CATALOGUE_METRIC || !settings->only_names;

        if (!is_named && (selection->kinds || !is_usual))
            continue;

        int status = catalogue_add(catalogue, kind, err);

        vec_each (pattern, &selection->patterns)
            is_named |= strchr(*pattern, ':') != NULL;
        if (status < 0 && is_named)
            return status;
    }
    return 0;
}

/* Returns how many of the selected entries were dropped because the board lacks them. */
static size_t filter(struct catalogue *catalogue, const struct selection *selection,
                     bool shows_missing)
{
    size_t kept = 0, missing = 0;

    vec_each (entry, &catalogue->entries) {
        if (!is_selected(catalogue->topology, selection, entry))
            continue;
        if (*entry->missing && !shows_missing)
            missing++;
        else
            catalogue->entries.items[kept++] = *entry;
    }
    catalogue->entries.count = kept;
    return missing;
}

static void print_text(const struct catalogue *catalogue, const struct stat_result *board,
                       bool is_whole, size_t missing, FILE *out)
{
    if (is_whole || (missing && !catalogue->entries.count))
        catalogue_print_board(catalogue->topology, board, out);
    catalogue_print(catalogue, out);
    if (is_whole)
        fputs("\n`perch list tracepoint` shows the tracepoints, and --all what this board lacks.\n",
              out);
    else if (!catalogue->entries.count)
        fputs(missing ? "This board has none of these; --all says why.\n" : "Nothing matches.\n",
              out);
}

static int run(const struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    AUTO_FREE_WITH(topology_free) struct topology topology;
    AUTO_FREE_WITH(catalogue_free) struct catalogue catalogue = {.topology = &topology};
    struct selection selection = {0};
    struct stat_result board;
    FILE *out;

    for (char **word = call->operands; *word; word++)
        select_word(&selection, *word);

    int status = topology_read(&topology, sysfs_root(), settings->board, err)
                     ?: collect(&catalogue, &selection, settings, err);
    size_t missing = filter(&catalogue, &selection, settings->shows_missing);

    vec_free(&selection.patterns);
    if (status < 0 || (status = output_open(settings->output, stdout, &out, err)))
        return status;
    result_start(&board, &topology);
    result_add_caches(&board, &topology);
    if (settings->only_names)
        catalogue_print_names(&catalogue, out);
    else if (settings->format == FORMAT_JSON)
        catalogue_print_json(&catalogue, &board, out);
    else
        print_text(&catalogue, &board, !call->operand_count, missing, out);
    stat_result_free(&board);
    return output_close(out, settings->output, err);
}

const struct command command_list = {
    .name = "list",
    .topic = TOPIC_BOARD,
    .summary = "show the events and metrics that this board has",
    .operands = "[hw|sw|cache|pmu|tracepoint|metric|GLOB]...",
    .description = "Shows the board's cores and PMUs, each event with its code and meaning, and\n"
                   "each metric with its groups and its formula on this core. Any other word is a\n"
                   "glob, a part of a name, or a code such as r17.",
    .examples = "perch list\n"
                "perch list cache --all\n"
                "perch list 'l2d_*'\n"
                "perch list 'sched:*'\n"
                "perch list metric stall",
    .options = (const struct option_group[]){{options, 0}, {0}},
    .settings_size = sizeof(struct settings),
    .run = run,
};
