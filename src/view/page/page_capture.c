/* What the page says of the board, and of how far the capture can be trusted. */
#include "version.h"
#include "view/capture_quality.h"
#include "view/page/page.h"
#include "view/text/capture_info.h"

static void write_facts(const struct capture *capture, struct json *json)
{
    static const char *const keys[] = {
        FACT_BOARD,  FACT_HOSTNAME, FACT_CPU,          FACT_CPU_COUNT,           FACT_ARCH,
        FACT_KERNEL, FACT_RECORDER, FACT_COMMAND_LINE, FACT_KERNEL_NAMES_HIDDEN,
    };

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_string(json, keys[i], capture_fact(capture, keys[i]));
    quality_write_remarks(json, capture);
}

static void write_naming(const struct capture_info *info, struct json *json)
{
    const struct module_usage *worst = module_usage_worst_named(&info->modules);

    json_object(json, "naming");
    json_u64(json, "samples", capture_info_module_samples(info));
    json_u64(json, "named", vec_sum(usage, &info->modules, usage->named_samples));
    if (worst) {
        json_string(json, "worst_module", worst->module->name);
        json_u64(json, "worst_unnamed", worst->samples - worst->named_samples);
        json_string(json, "remedy",
                    quality_naming_remedy(&info->replay->capture, worst->module, worst->files));
    }
    json_end(json);
}

static void write_series(const struct page *page, struct json *json)
{
    json_u64(json, "first_series", page->series);
    json_array(json, "series");
    vec_each (series, &page->profile->series) {
        json_object(json, NULL);
        json_string(json, "name", series->name);
        json_string(json, "symbol", series->unit->symbol);
        json_string(json, "noun", series->unit->noun);
        json_bool(json, "is_sampled", series->is_sampled);
        json_bool(json, "is_wait_time", series->is_wait_time);
        json_bool(json, "has_stacks", series->has_stacks);
        json_u64(json, "samples", series->samples);
        json_u64(json, "weight", series->weight);
        json_u64(json, "filtered_weight", series->filtered_weight);
        json_end(json);
    }
    json_end(json);
}

void page_write_capture(const struct page *page, struct json *json)
{
    struct replay *replay = page->replay;
    const struct capture_totals *totals = replay_totals(replay);
    struct capture_info info = {.replay = replay, .profile = page->profile};
    struct number_text start;

    module_usage_list(page->profile, &replay->capture.modules, &info.modules);
    json_string(json, "version", PERCH_VERSION);
    json_object(json, "capture");
    write_facts(&replay->capture, json);
    json_string(json, "started", capture_info_start(&info, &start) ? start.text : NULL);
    json_u64(json, "duration_ns", totals->last_time - totals->first_time);
    json_u64(json, "samples", totals->samples);
    json_u64(json, "lost", totals->lost);
    json_bool(json, "truncated", totals->is_truncated);
    json_string(json, "damage", totals->damage);
    quality_write_stacks(json, &replay->quality, &replay->capture.modules);
    write_naming(&info, json);
    json_end(json);
    write_series(page, json);
    vec_free(&info.modules);
}
