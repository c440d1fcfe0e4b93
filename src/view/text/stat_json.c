#include "view/text/stat_json.h"

#include <math.h>

static void add_text(struct json *json, const char *key, const char *text)
{
    if (text && *text)
        json_string(json, key, text);
}

/* A count stays a whole number, however large. */
static void add_number(struct json *json, const char *key, double value)
{
    if (value >= 0 && value < 0x1p63 && value == floor(value))
        json_u64(json, key, (uint64_t)value);
    else
        json_double(json, key, value);
}

static void add_repeats(struct json *json, const char *key, const struct figure *figure)
{
    if (figure->repeats.count < 2)
        return;
    json_array(json, key);
    vec_each (value, &figure->repeats)
        add_number(json, NULL, *value);
    json_end(json);
}

static void add_figure(struct json *json, const struct figure *figure)
{
    bool was_compact = json->compact;

    json_object(json, figure->name);
    json->compact = true;
    add_number(json, "value", figure->value);
    json_string(json, "status", figure_status_name(figure->status));
    add_text(json, "unit", figure_file_unit(figure));
    if (figure->status == FIGURE_ESTIMATED)
        json_double(json, "share", figure->share);
    if (figure->is_user_only && figure_has_value(figure))
        json_bool(json, "user_only", true);
    add_text(json, "rating", figure->rating.word);
    add_text(json, "level", rating_level_name(figure->rating.level));
    add_text(json, "title", figure->title);
    add_text(json, figure_has_value(figure) ? "note" : "reason",
             figure_has_value(figure) ? figure->note : figure->reason);
    if (!isnan(figure_spread(figure)))
        json_double(json, "spread", figure_spread(figure));
    add_repeats(json, "repeats", figure);
    json_end(json);
    json->compact = was_compact;
}

static void add_figures(struct json *json, const struct figures *figures)
{
    for (int is_metric = 0; is_metric < 2; is_metric++) {
        json_object(json, is_metric ? "metrics" : "events");
        vec_each (figure, figures_set(figures, is_metric))
            add_figure(json, figure);
        json_end(json);
    }
}

static void add_total_and_parts(struct json *json, const struct stat_result *result)
{
    add_figures(json, &result->total);
    for (enum part_kind kind = 0; kind < PART_KIND_COUNT; kind++) {
        bool is_open = false;

        vec_each (part, &result->parts) {
            if (part->kind != kind)
                continue;
            if (!is_open)
                json_object(json, result_part_keys[kind]);
            is_open = true;
            json_object(json, part->name);
            add_figures(json, &part->figures);
            json_end(json);
        }
        if (is_open)
            json_end(json);
    }
}

static void add_if_known(struct json *json, const char *key, double value)
{
    if (value > 0)
        add_number(json, key, value);
}

void stat_json_add_board(struct json *json, const struct stat_result *result)
{
    json_object(json, "board");
    json_string(json, "model", result->model);
    json_string(json, "kernel", result->kernel);
    json_u64(json, "cpu_count", result->cpu_count);
    json_array(json, "clusters");
    vec_each (cluster, &result->clusters) {
        json_object(json, NULL);
        json_string(json, "name", cluster->name);
        json_string(json, "core", cluster->core);
        json_string(json, "cpus", cluster->cpus);
        json_u64(json, "cpu_count", cluster->cpu_count);
        for (size_t i = 0; i < BOARD_CACHE_COUNT; i++)
            add_if_known(json, result_cache_keys[i], (double)cluster->caches[i]);
        add_if_known(json, "lowest_mhz", cluster->frequency.lowest_mhz);
        add_if_known(json, "highest_mhz", cluster->frequency.highest_mhz);
        add_if_known(json, "top_mhz", cluster->frequency.top_mhz);
        add_text(json, "governor", cluster->frequency.governor);
        json_end(json);
    }
    json_end(json);
    json_double(json, "celsius", result->celsius);
    json_string(json, "throttling", result->throttling);
    json_end(json);
}

static void add_times(struct json *json, const struct stat_result *result)
{
    const struct figure *times[] = {&result->elapsed, &result->user, &result->system};

    json_u64(json, "runs", result->runs);
    for (size_t i = 0; i < COUNT_OF(times); i++)
        json_double(json, times[i]->name, times[i]->value);
    add_if_known(json, "kernel_share", result->kernel_share);
    if (result->runs < 2)
        return;
    json_object(json, "repeats");
    for (size_t i = 0; i < COUNT_OF(times); i++)
        add_repeats(json, times[i]->name, times[i]);
    json_end(json);
}

void stat_json_add_verdict(struct json *json, const struct verdict *verdict)
{
    json_object(json, "verdict");
    json_string(json, "bound", verdict->bound);
    json_string(json, "summary", verdict->summary);
    json_strings(json, "evidence", &verdict->evidence);
    json_string(json, "advice", verdict->advice);
    json_string(json, "command", verdict->command);
    json_end(json);
}

void stat_json_add_interval(struct json *json, FILE *out, const struct stat_result *interval,
                            double time_s)
{
    if (!json->depth) {
        json_begin_document(json, out, STAT_RESULT_SCHEMA);
        json_array(json, "intervals");
    }
    json_object(json, NULL);
    json->compact = true;
    json_double(json, "time_s", time_s);
    json_double(json, "elapsed_s", interval->elapsed.value);
    add_total_and_parts(json, interval);
    json_end(json);
    json->compact = false;
}

void stat_json_finish(struct json *json, FILE *out, const struct stat_result *result)
{
    if (json->depth)
        json_end(json);
    else
        json_begin_document(json, out, STAT_RESULT_SCHEMA);
    json_string(json, "target", result->target);
    json_string(json, "command", result->command);
    json_i64(json, "exit_status", result->exit_status);
    stat_json_add_board(json, result);
    add_times(json, result);
    add_total_and_parts(json, result);
    json_strings(json, "notes", &result->notes);
    json_strings(json, "warnings", &result->warnings);
    stat_json_add_verdict(json, &result->verdict);
    json_end(json);
}
