#include "count/result.h"

#include <math.h>

const char *const result_part_words[PART_KIND_COUNT] = {"cluster", "cpu", "thread", "core"};
const char *const result_part_keys[PART_KIND_COUNT] = {"per_cluster", "per_cpu", "per_thread",
                                                       "per_core"};
const char *const result_cache_keys[BOARD_CACHE_COUNT] = {"l1i_bytes", "l1d_bytes", "l2_bytes",
                                                          "l3_bytes"};

static struct figure unmeasured_time(const char *name)
{
    return figure_missing(name, "s", FIGURE_NOT_COUNTED, "it was not measured");
}

void stat_result_init(struct stat_result *result)
{
    *result = (struct stat_result){.target = "",
                                   .command = "",
                                   .model = "",
                                   .kernel = "",
                                   .celsius = NAN,
                                   .elapsed = unmeasured_time("elapsed_s"),
                                   .user = unmeasured_time("user_s"),
                                   .system = unmeasured_time("system_s")};
}

void result_add_note(struct stat_result *result, const char *format, ...)
{
    vec_push(&result->notes, ARENA_FORMAT_ARGUMENTS(&result->arena, format));
}

void result_add_warning(struct stat_result *result, const char *format, ...)
{
    vec_push(&result->warnings, ARENA_FORMAT_ARGUMENTS(&result->arena, format));
    vec_push(&result->notes, *vec_last(&result->warnings));
}

const struct result_cluster *stat_result_cluster_of(const struct stat_result *result,
                                                    const struct result_part *part)
{
    return vec_find(cluster, &result->clusters,
                    part->kind == PART_CLUSTER && strcmp(cluster->name, part->name) == 0);
}

const struct result_cluster *stat_result_busiest_cluster(const struct stat_result *result)
{
    const struct result_cluster *busiest = result->clusters.items;
    double most = 0;

    vec_each (part, &result->parts) {
        const struct result_cluster *cluster = stat_result_cluster_of(result, part);
        const struct figure *cycles = cluster ? figures_cycles(&part->figures) : NULL;

        if (cycles && cycles->value > most) {
            most = cycles->value;
            busiest = cluster;
        }
    }
    return busiest;
}

void stat_result_describe_cores(const struct stat_result *result, struct buffer *text)
{
    const char *separator = "";
    size_t count = 0;

    vec_each (cluster, &result->clusters) {
        count += cluster->cpu_count;
        if (cluster != vec_last(&result->clusters) && strcmp(cluster->core, cluster[1].core) == 0)
            continue;
        buffer_print(text, "%s", separator);
        if (count)
            buffer_print(text, "%zu x ", count);
        buffer_print(text, "%s", cluster->core);
        separator = " + ";
        count = 0;
    }
}

void stat_result_free(struct stat_result *result)
{
    vec_each (part, &result->parts)
        figures_free(&part->figures);
    vec_free(&result->parts);
    figures_free(&result->total);
    vec_free(&result->elapsed.repeats);
    vec_free(&result->user.repeats);
    vec_free(&result->system.repeats);
    vec_free(&result->clusters);
    vec_free(&result->notes);
    vec_free(&result->warnings);
    vec_free(&result->verdict.evidence);
    arena_free(&result->arena);
    *result = (struct stat_result){0};
}
