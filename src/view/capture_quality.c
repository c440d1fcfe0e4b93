#include "view/capture_quality.h"

#include "base/number.h"

/* Rounded down, so that 100.0% means all. */
static double percent_at_least(uint64_t part, uint64_t whole)
{
    return (double)(uint64_t)(1000 * share_of(part, whole)) / 10;
}

void quality_print_stacks(FILE *out, const char *prefix, const struct stack_quality *quality,
                          const struct module_table *modules)
{
    struct stack_stop stop;

    if (!quality->stacks)
        return;
    fprintf(out, "%sStacks: %.1f%% of %s are complete", prefix,
            percent_at_least(quality->by_end[STACK_COMPLETE], quality->stacks),
            format_count(quality->stacks).text);
    if (quality->guessed)
        fprintf(out, "; %s have a guessed frame", format_count(quality->guessed).text);
    fputs(".\n", out);
    if (!stack_quality_worst(quality, modules, &stop))
        return;
    fprintf(out, "%s%s %s in %s: %s.\n", prefix, format_count(stop.stacks).text,
            stop.stacks == 1 ? "stops" : "stop", stop.module->name, stop.cause);
    /* Under 1% of the stacks is too few to need a remedy. */
    if (stop.remedy && stop.remedy[0] && share_of(stop.stacks, quality->stacks) >= 0.01)
        fprintf(out, "%s%s\n", prefix, stop.remedy);
}

void quality_print_lost(FILE *out, const char *prefix, uint64_t samples, uint64_t lost)
{
    if (!lost)
        return;
    fprintf(out, "%sLost: %s samples (%.1f%%), so busy moments count for too little.\n", prefix,
            format_count(lost).text, 100 * share_of(lost, samples + lost));
    fprintf(out, "%sRecord at a lower rate (-F), or with larger rings (-m).\n", prefix);
}

void quality_write_stacks(struct json *json, const struct stack_quality *quality,
                          const struct module_table *modules)
{
    struct stack_stop stop;

    if (!quality->stacks) {
        json_null(json, "stacks");
        return;
    }
    json_object(json, "stacks");
    json_u64(json, "total", quality->stacks);
    json_u64(json, "complete", quality->by_end[STACK_COMPLETE]);
    json_u64(json, "guessed", quality->guessed);
    json_object(json, "incomplete");
    for (enum stack_end end = STACK_COMPLETE + 1; end < STACK_END_COUNT; end++) {
        if (quality->by_end[end])
            json_u64(json, stack_end_name(end), quality->by_end[end]);
    }
    json_end(json);
    if (stack_quality_worst(quality, modules, &stop)) {
        json_object(json, "worst_stop");
        json_string(json, "module", stop.module->name);
        json_string(json, "end", stack_end_name(stop.end));
        json_u64(json, "stacks", stop.stacks);
        json_string(json, "cause", stop.cause);
        json_string(json, "remedy", stop.remedy);
        json_end(json);
    } else {
        json_null(json, "worst_stop");
    }
    json_end(json);
}

void quality_write_fact_list(struct json *json, const char *name, const struct capture *capture,
                             const char *key)
{
    json_array(json, name);
    vec_each (fact, &capture->facts) {
        if (strcmp(fact->key, key) == 0)
            json_string(json, NULL, fact->value);
    }
    json_end(json);
}

void quality_write_remarks(struct json *json, const struct capture *capture)
{
    quality_write_fact_list(json, "remarks", capture, FACT_REMARK);
}

const char *quality_naming_remedy(const struct capture *capture, const struct module *module,
                                  const struct module_files *files)
{
    switch (module->kind) {
    case MODULE_KERNEL:
    case MODULE_KERNEL_MODULE:
        if (capture_fact(capture, FACT_KERNEL_NAMES_HIDDEN))
            return capture_fact(capture, FACT_KERNEL_NAMES_HIDDEN);
        if (module->kind == MODULE_KERNEL && module->anchor_symbol && !module->anchor_address)
            return "kptr_restrict hid the kernel's addresses. Set it to 1, and record as root.";
        return "Give --kallsyms FILE, --vmlinux FILE, or the kernel's build with --symbols DIR.";
    case MODULE_JIT:
        return "Make the runtime write /tmp/perf-PID.map or a jitdump, and record again.";
    case MODULE_FILE:
        if (files->debug)
            return "Its file is stripped. Give the unstripped or debug file with --symbols DIR.";
        return "Give the board's root with --sysroot DIR, and unstripped files with --symbols DIR.";
    default:
        return NULL;
    }
}
