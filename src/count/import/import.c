#include "count/import/import.h"

#include <math.h>

#include "base/io/file.h"
#include "base/text.h"
#include "count/import/perch_json.h"
#include "count/import/perf_counts.h"
#include "count/import/rating.h"
#include "hardware/core.h"
#include "hardware/core_files.h"

#define RESULT_SIZE_LIMIT (64 * MIB)

static int refuse_core(const char *name, struct error *err)
{
    struct suggestion suggestion = {.typed = name};
    AUTO_FREE_WITH(arena_free) struct arena arena = {0};
    AUTO_FREE string_vec ids = {0};

    core_list_ids(&arena, &ids);
    vec_each (id, &ids)
        suggestion_offer(&suggestion, *id);
    error_usage(err, "unknown core '%s'", name);
    return error_remedy(err,
                        "Name it as Arm does, such as %s. Without --core, the ratings are generic.",
                        suggestion.best ?: "cortex-a53");
}

/* perf's heading has the words of a command without their quotes. NULL if there is no heading. */
static const char *perf_arguments(struct stat_result *result)
{
    static const struct {
        const char *start;
        const char *option;
    } kinds[] = {{"CPU(s) ", "-C"}, {"process id '", "-p"}, {"thread id '", "-t"}};
    AUTO_FREE struct buffer text = {0};
    AUTO_FREE string_vec words = {0};

    if (strcmp(result->target, PERF_WHOLE_SYSTEM) == 0)
        return "-a -- sleep 10";
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (!text_starts_with(result->target, kinds[i].start))
            continue;

        const char *list = result->target + strlen(kinds[i].start);

        return arena_format(&result->arena, "%s %.*s -- sleep 10", kinds[i].option,
                            (int)strspn(list, "0123456789,-"), list);
    }
    text_split_words(result->target, &result->arena, &words);
    vec_each (word, &words) {
        if (word - words.items == 2 && text_ends_with(words.items[0], "sh") &&
            strcmp(word[-1], "-c") == 0) {
            const char *options = strstr(result->target, words.items[0]) + strlen(words.items[0]);

            text_add_shell_word(&text, strstr(options, "-c") + strlen("-c "));
            break;
        }
        text_add_shell_word(&text, *word);
    }
    result->command = arena_string(&result->arena, buffer_text(&text));
    return *result->command ? arena_format(&result->arena, "-- %s", result->command) : NULL;
}

/* The target's options and command, taken from the command that the file's verdict suggests. */
static const char *stored_arguments(struct stat_result *result)
{
    static const char *const starts[] = {" -p ", " -t ", " -G ", " -C ", " -a ", " -- "};

    for (const char *next = result->verdict.command; next && *next; next++) {
        if (array_find(start, starts, text_starts_with(next, *start)))
            return next + 1;
    }
    return *result->command && strcmp(result->command, result->target) == 0
               ? arena_format(&result->arena, "-- %s", result->command)
               : NULL;
}

static bool has_pmu(const struct stat_result *result)
{
    const struct figure *cycles = figures_cycles(&result->total);

    return !cycles || cycles->status != FIGURE_UNSUPPORTED;
}

static int parse_perf(struct stat_result *result, char *text, const char *core, struct error *err)
{
    struct perf_paste paste;
    double cpus_utilized;
    int status = perf_paste_read(&paste, text, err)
                     ?: perf_counts_collect(result, &paste, core, &cpus_utilized, err);

    perf_paste_free(&paste);
    if (status)
        return status;
    rating_apply(
        result,
        &(struct verdict_context){.arguments = perf_arguments(result),
                                  .is_system_wide = perf_target_is_system_wide(result->target),
                                  .has_pmu = has_pmu(result)},
        cpus_utilized);

    const struct figure *cycles = figures_cycles(&result->total);

    if (cycles && cycles->is_user_only && !figure_has_value(&result->system) &&
        !result->kernel_share)
        result_add_warning(result, "Only user mode was counted, and no time in the kernel is "
                                   "given: the verdict leaves the kernel out.");
    return 0;
}

/* A command is its own target, and its name may start like "CPUs 0-3" does. */
static bool has_counted_cpus(const struct stat_result *result)
{
    return figure_find(&result->total.events, "busy-time") ||
           (text_starts_with(result->target, "CPU") &&
            strcmp(result->target, result->command) != 0);
}

static void rate_again(struct stat_result *result, const struct core *core)
{
    if (core && !result->clusters.count)
        vec_push(&result->clusters, (struct result_cluster){.name = "", .cpus = ""});
    vec_each (cluster, &result->clusters) {
        if (core && (result->clusters.count == 1 || text_starts_with(cluster->core, "unknown")))
            cluster->core = arena_string(&result->arena, core->name);
    }
    rating_apply(result,
                 &(struct verdict_context){
                     .arguments = stored_arguments(result),
                     .is_system_wide = has_counted_cpus(result),
                     .has_pmu = has_pmu(result),
                     .is_default = figure_find(&result->total.events, "cpu-migrations") &&
                                   figure_find(&result->total.metrics, "bus_access_pki")},
                 NAN);
}

/* Where perch's own document starts, after whatever the program printed; or NULL. */
static const char *find_document(const char *text)
{
    const char *key = strstr(text, "\"schema\"");
    const char *start = text + text_mark_size(text);

    if (strstr(text, "\"counter-value\"") || strcasestr(text, "Performance counter stats"))
        return NULL;
    start += strspn(start, " \t\r\n");
    for (const char *line = start; key && (line = strstr(line, "\n{")) && line < key;)
        start = ++line;
    return *start == '{' ? start : NULL;
}

int stat_result_parse(struct stat_result *result, const char *origin, const char *text, size_t size,
                      const struct result_rating *rating, struct error *err)
{
    AUTO_FREE char *copy = memory_copy(text, size);
    const char *document = find_document(copy);
    AUTO_FREE_WITH(core_free) struct core core = {0};
    int status = 0;

    stat_result_init(result);
    if (rating->core && !core_load(&core, rating->core))
        return refuse_core(rating->core, err);
    if (text_starts_with(copy, "PERFILE")) {
        AUTO_FREE struct buffer path = {0};

        text_append_shell_word(&path, origin);
        status = error_set(err, EINVAL, "it is a capture, not counts");
        error_remedy(err,
                     "Read it with `perch report -i %s`. If `perf stat record` made it, give what "
                     "`perf stat report` prints.",
                     buffer_text(&path));
    } else if (strlen(copy) < size) {
        status = error_set(err, EINVAL, "it holds NUL bytes: it is UTF-16, or not text");
        error_remedy(err, "Save it as UTF-8.");
    } else if (!document) {
        status = parse_perf(result, copy, rating->core, err);
    } else if (!(status = stat_result_from_json(result, copy, document, err)) &&
               (rating->is_renewed || rating->core)) {
        rate_again(result, rating->core ? &core : NULL);
    }
    if (status < 0)
        error_context(err, "cannot read %s", origin);
    if (status < 0 && !err->remedy[0])
        error_remedy(err, "Make one with: perch stat --format json -o FILE -- COMMAND");
    return status;
}

int stat_result_import(struct stat_result *result, const char *path,
                       const struct result_rating *rating, struct error *err)
{
    AUTO_FREE struct buffer text = {0};

    stat_result_init(result);
    return file_read(path, RESULT_SIZE_LIMIT, &text, err)
               ?: stat_result_parse(result, path, buffer_text(&text), text.size, rating, err);
}
