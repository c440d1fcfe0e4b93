#include <inttypes.h>

#include "view/capture_quality.h"
#include "view/durations.h"
#include "view/text/capture_info.h"

static void write_facts(struct json *json, const struct capture *capture)
{
    static const char *const keys[] = {
        FACT_ARCH, FACT_KERNEL,   FACT_BOARD,        FACT_HOSTNAME,
        FACT_CPU,  FACT_RECORDER, FACT_COMMAND_LINE, FACT_KERNEL_NAMES_HIDDEN};
    uint64_t cpu_count = capture_fact_number(capture, FACT_CPU_COUNT);

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_string(json, keys[i], capture_fact(capture, keys[i]));
    json_known_u64(json, FACT_CPU_COUNT, cpu_count, cpu_count);
    quality_write_fact_list(json, "clusters", capture, FACT_CLUSTER);
    quality_write_remarks(json, capture);
}

static void write_totals(struct json *json, const struct capture_info *info)
{
    const struct capture_totals *totals = replay_totals(info->replay);
    struct number_text start;

    json_string(json, "started", capture_info_start(info, &start) ? start.text : NULL);
    json_seconds(json, "duration_s", totals->last_time - totals->first_time);
    json_u64(json, "samples", totals->samples);
    json_u64(json, "lost", totals->lost);
    json_bool(json, "truncated", totals->is_truncated);
    json_string(json, "damage", totals->damage[0] ? totals->damage : NULL);
    json_known_u64(json, "file_size", totals->file_size, totals->file_size);
    json_string(json, "layout", totals->is_pipe_layout ? "pipe" : "file");
    json_bool(json, "compressed", totals->is_compressed);
}

static void write_event(struct json *json, const struct series *series,
                        const struct capture_event *event)
{
    uint64_t rate = event->attr.sample_period; /* or the frequency */

    json_object(json, NULL);
    json_string(json, "name", series->name);
    json_u64(json, "samples", series->samples);
    json_u64(json, "total", series->weight);
    json_u64(json, "throttles", series->throttles);
    json_seconds(json, "paused_s", series->paused_ns);
    json_known_u64(json, "frequency_hz", event->attr.freq && rate, rate);
    json_known_u64(json, "period", !event->attr.freq && rate, rate);
    json_string(json, "stacks", capture_info_stack_kind(event));
    json_end(json);
}

static void write_search(struct json *json, const struct module_files *files)
{
    json_string(json, "file", files->binary ? files->binary->path : NULL);
    json_string(json, "debug_file", files->debug ? files->debug->path : NULL);
    json_string(json, "name_list", files->name_list);
    json_bool(json, "has_lines", files->debug && elf_image_has_lines(files->debug));
    json_bool(json, "unverified", files->is_unverified);
    json_array(json, "tried");
    vec_each (attempt, &files->attempts) {
        json_object(json, NULL);
        json_string(json, "path", attempt->path);
        json_string(json, "reason", attempt->refusal ?: "not found");
        json_end(json);
    }
    json_end(json);
    json_strings(json, "remarks", &files->remarks);
}

static void write_module(struct json *json, const struct module_usage *usage, uint64_t samples)
{
    static const char *const kinds[] = {
        [MODULE_UNKNOWN] = "unknown", [MODULE_FILE] = "file",
        [MODULE_KERNEL] = "kernel",   [MODULE_KERNEL_MODULE] = "kernel_module",
        [MODULE_VDSO] = "vdso",       [MODULE_JIT] = "jit",
        [MODULE_SPECIAL] = "special",
    };
    const struct module *module = usage->module;

    json_object(json, NULL);
    json_string(json, "name", module->name);
    json_string(json, "path", module->path);
    json_string(json, "kind", kinds[module->kind]);
    json_string(json, "build_id",
                module->build_id.size ? build_id_format(&module->build_id).text : NULL);
    json_string(json, "code_hash",
                module->code_hash ? format_short("%016" PRIx64, module->code_hash).text : NULL);
    json_u64(json, "samples", usage->samples);
    json_double(json, "share", share_of(usage->samples, samples));
    json_u64(json, "named_samples", usage->named_samples);
    json_u64(json, "carried_names", module->symbols.count);
    write_search(json, usage->files);
    json_end(json);
}

void capture_info_write_json(const struct capture_info *info, FILE *out)
{
    const struct replay *replay = info->replay;
    struct json json;

    json_begin_document(&json, out, 1);
    write_facts(&json, &replay->capture);
    write_totals(&json, info);
    quality_write_stacks(&json, &replay->quality, &replay->capture.modules);
    json_array(&json, "events");
    vec_each (series, &info->profile->series) {
        const struct capture_event *event = capture_info_event(info, series);

        if (event)
            write_event(&json, series, event);
    }
    json_end(&json);
    json_array(&json, "modules");
    vec_each (usage, &info->modules)
        write_module(&json, usage, capture_info_module_samples(info));
    json_end(&json);
    json_end(&json);
}
