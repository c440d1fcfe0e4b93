#include "view/text/capture_info.h"

#include <time.h>

#include "base/io/table.h"
#include "base/text.h"
#include "capture/format/call_records.h"
#include "view/capture_quality.h"
#include "view/next_command.h"
#include "view/phrases.h"

uint64_t capture_info_module_samples(const struct capture_info *info)
{
    return vec_sum(usage, &info->modules, usage->samples);
}

bool capture_info_start(const struct capture_info *info, struct number_text *start)
{
    uint64_t now = replay_wall_clock_start(info->replay);
    time_t seconds = (time_t)(now / NS_PER_S);
    struct tm date;

    return now && gmtime_r(&seconds, &date) &&
           strftime(start->text, sizeof(start->text), "%Y-%m-%dT%H:%M:%SZ", &date);
}

const struct capture_event *capture_info_event(const struct capture_info *info,
                                               const struct series *series)
{
    AUTO_FREE struct buffer clean = {0};

    vec_each (event, &info->replay->capture.events) {
        clean.size = 0;
        text_append(&clean, (*event)->name);
        if (strcmp(buffer_text(&clean), series->name) == 0)
            return *event;
    }
    return NULL;
}

const char *capture_info_stack_kind(const struct capture_event *event)
{
    if (event->attr.sample_type & PERF_SAMPLE_STACK_USER)
        return "unwound";
    return event->attr.sample_type & PERF_SAMPLE_CALLCHAIN ? "chain" : "none";
}

static void add_facts(struct table *table, const struct capture *capture, const char *title,
                      const char *key)
{
    vec_each (fact, &capture->facts) {
        if (strcmp(fact->key, key) == 0 && fact->value[0]) {
            table_text(table, title);
            table_text(table, fact->value);
        }
    }
}

static void add_file(struct table *table, const struct capture_info *info)
{
    const struct capture_totals *totals = replay_totals(info->replay);

    table_text(table, "Capture");
    table_cell(table, "%s (%s%s%s)", info->replay->path,
               totals->file_size ? format_size(totals->file_size).text : "a stream",
               totals->is_compressed ? ", compressed" : "",
               totals->is_pipe_layout ? ", pipe layout" : "");
    if (!totals->is_truncated)
        return;
    table_text(table, "Ends early");
    table_cell(table, "%s%s; all before that was read",
               totals->damage[0] ? "it is damaged " : "it was cut short", totals->damage);
    table_colour(table, COLOUR_WARNING);
}

/* Shows a search path that came from a default, which the user may not know of. */
static void add_default(struct table *table, const char *label, const char *path,
                        const char *origin)
{
    if (!origin)
        return;
    table_text(table, label);
    table_cell(table, "%s, from %s", path, origin);
}

static void print_summary(const struct capture_info *info, FILE *out)
{
    static const char *const facts[][2] = {
        {"Recorder", FACT_RECORDER},
        {"Command", FACT_COMMAND_LINE},
        {"Board", FACT_BOARD},
        {"Host name", FACT_HOSTNAME},
        {"CPU", FACT_CPU},
        {"CPUs", FACT_CPU_COUNT},
        {"Architecture", FACT_ARCH},
        {"Kernel", FACT_KERNEL},
        {"Calls", FACT_CALLS},
        {"Chosen", FACT_CALLS_CHOICE},
        {"Kernel names", FACT_KERNEL_NAMES_HIDDEN},
        {"Remark", FACT_REMARK},
    };
    const struct capture_totals *totals = replay_totals(info->replay);
    AUTO_FREE_WITH(table_free) struct table table = {0};
    struct number_text start;

    table_columns(&table, "<|<");
    add_file(&table, info);
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        add_facts(&table, &info->replay->capture, facts[i][0], facts[i][1]);
    if (capture_info_start(info, &start)) {
        table_text(&table, "Started");
        table_cell(&table, "%s, by the board's clock", start.text);
    }
    table_text(&table, "Samples");
    table_cell(&table, "%s over %s; %s lost", format_count(totals->samples).text,
               format_duration(totals->last_time - totals->first_time).text,
               format_count(totals->lost).text);

    const struct symbol_sources *sources = &info->replay->options->sources;

    add_default(&table, "Sysroot", sources->sysroot, sources->sysroot_origin);
    vec_each (tree, &sources->symbol_trees)
        add_default(&table, "Symbols", *tree, sources->trees_origin);
    table_print(&table, out);
}

static void print_events(const struct capture_info *info, FILE *out)
{
    AUTO_FREE_WITH(table_free) struct table table = {0};

    table_columns(&table, "<Event|>Samples|>Total|<Sampled|<Stacks");
    vec_each (series, &info->profile->series) {
        const struct capture_event *event = capture_info_event(info, series);

        table_text(&table, series->name);
        table_text(&table, format_count(series->samples).text);
        table_text(&table, series->unit->format(series->weight).text);
        if (!event) {
            table_end_row(&table);
            continue;
        }
        table_cell(
            &table, event->attr.freq ? "at %s Hz" : "every %s",
            (event->attr.freq ? format_count : series->unit->format)(event->attr.sample_period)
                .text);
        table_text(&table, capture_info_stack_kind(event));
    }
    fputc('\n', out);
    table_print(&table, out);
    vec_each (series, &info->profile->series) {
        if (series->throttles)
            fprintf(out, "The kernel paused %s %s, for %s, as it was sampled too often.\n",
                    series->name, format_counted(series->throttles, "time").text,
                    format_duration(series->paused_ns).text);
    }
}

static void print_detail(FILE *out, const char *label, const char *text, const char *reason)
{
    text_print_line(out, "%9s%-8s %s%s%s", "", label, text, reason ? ": " : "", reason ?: "");
}

static const char *describe_contents(const struct elf_image *image)
{
    struct elf_section section;

    if (elf_image_has_lines(image))
        return "names and lines";
    if (elf_image_section(image, ".symtab", &section) ||
        elf_image_section(image, ".gnu_debugdata", &section))
        return "names, no lines";
    return "exported names only";
}

static void print_sources(const struct module_usage *usage, FILE *out)
{
    const struct module_files *files = usage->files;

    if (usage->module->symbols.count)
        print_detail(out, "uses", "the names in the capture", NULL);
    if (files->binary && files->binary != files->debug)
        print_detail(out, "uses", files->binary->path, "code");
    if (files->debug)
        print_detail(out, "uses", files->debug->path, describe_contents(files->debug));
    if (files->name_list)
        print_detail(out, "uses", files->name_list, "names");
    if (files->is_unverified)
        print_detail(out, "note", "the capture has no build-id to check that file against", NULL);
    vec_each (remark, &files->remarks)
        print_detail(out, "note", *remark, NULL);
}

static void print_attempts(const struct module_usage *usage, bool verbose, FILE *out)
{
    const struct module_files *files = usage->files;
    size_t absent = 0;

    vec_each (attempt, &files->attempts) {
        if (attempt->refusal && (verbose || usage->lacks_names || !files->debug))
            print_detail(out, "refused", attempt->path, attempt->refusal);
        else if (!attempt->refusal && verbose)
            print_detail(out, "missing", attempt->path, NULL);
        absent += !attempt->refusal;
    }
    if (absent && !verbose && (usage->lacks_names || !files->debug))
        fprintf(out, "%9s%-8s its %s, from %zu place%s that -v lists\n", "", "missing",
                files->debug ? "symbols" : "file", absent, plural(absent));
}

/* A capture lists dozens of loaded kernel modules that no sample touches. */
static bool is_idle_kernel_module(const struct module_usage *usage)
{
    return usage->module->kind == MODULE_KERNEL_MODULE && !usage->is_in_stacks;
}

static void print_modules(const struct capture_info *info, bool verbose, FILE *out)
{
    AUTO_FREE_WITH(table_free) struct table table = {0};
    size_t row = 0, idle = 0;

    table_columns(&table, ">  Share|<Module|>Named|<Build-id");
    vec_each (usage, &info->modules) {
        const struct module *module = usage->module;
        uint64_t named_percent = usage->samples ? 100 * usage->named_samples / usage->samples : 0;

        if (!verbose && is_idle_kernel_module(usage))
            continue;
        table_cell(&table, "%.2f%%",
                   100 * share_of(usage->samples, capture_info_module_samples(info)));
        table_text(&table, module->name);
        table_colour(&table, COLOUR_BOLD);
        table_cell(&table, usage->samples ? "%u%%" : "-", (unsigned)named_percent);
        table_colour(&table, usage->named_samples < usage->samples ? COLOUR_WARNING : COLOUR_PLAIN);
        if (!module->build_id.size && module->code_hash)
            table_cell(&table, "none; code hash %016llx", (unsigned long long)module->code_hash);
        else
            table_text(&table,
                       module->build_id.size ? build_id_format(&module->build_id).text : "none");
    }
    fputc('\n', out);
    table_print_heading(&table, out);
    vec_each (usage, &info->modules) {
        if (!verbose && is_idle_kernel_module(usage)) {
            idle++;
            continue;
        }
        table_print_row(&table, row++, out);
        if (verbose || usage->is_in_stacks) {
            print_sources(usage, out);
            print_attempts(usage, verbose, out);
        }
    }
    if (idle)
        fprintf(out, "%9s-v adds the kernel modules that no sample touches: %zu.\n", "", idle);
}

static void print_advice(const struct capture_info *info, FILE *out)
{
    const struct module_usage *worst = module_usage_worst_named(&info->modules);
    uint64_t unnamed = worst ? worst->samples - worst->named_samples : 0;

    if (!worst || unnamed <= replay_totals(info->replay)->samples / 100)
        return;
    fprintf(out, "%s samples in %s have no name.\n", format_count(unnamed).text,
            worst->module->name);

    const char *remedy = quality_naming_remedy(&info->replay->capture, worst->module, worst->files);
    if (remedy)
        text_print_line(out, "%s", remedy);
}

void capture_info_print(const struct capture_info *info, bool verbose, FILE *out)
{
    const struct replay *replay = info->replay;

    print_summary(info, out);
    print_events(info, out);
    if (info->modules.count)
        print_modules(info, verbose, out);
    fputc('\n', out);
    quality_print_lost(out, "", replay_totals(replay)->samples, replay_totals(replay)->lost);
    quality_print_stacks(out, "", &replay->quality, &replay->capture.modules);
    print_advice(info, out);
    if (replay_totals(replay)->samples || capture_is_of_calls(&replay->capture))
        next_command_print(out, "Next: ", next_command_reader(replay), replay, "");
}

void capture_print_header(const struct capture *capture, FILE *out)
{
    static const char *const facts[][2] = {
        {"hostname", FACT_HOSTNAME},       {"os release", FACT_KERNEL},
        {"recorder", FACT_RECORDER},       {"arch", FACT_ARCH},
        {"nrcpus online", FACT_CPU_COUNT}, {"cpudesc", FACT_CPU},
        {"cmdline", FACT_COMMAND_LINE},
    };

    fputs("# ========\n", out);
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        const char *value = capture_fact(capture, facts[i][1]);

        if (value)
            text_print_line(out, "# %s : %s", facts[i][0], value);
    }
    vec_each (event, &capture->events)
        text_print_line(out, "# event : name = %s", (*event)->name);
    fputs("# ========\n#\n", out);
}
