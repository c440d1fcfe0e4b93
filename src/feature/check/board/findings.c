#include "feature/check/board/findings.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/board/recording_summary.h"
#include "record/names.h"
#include "symbols/variables.h"
#include "view/phrases.h"
#include "view/text/finding_views.h"

#define COUNT_PAUSE_NS (500 * NS_PER_MS)
#define NOT_LISTED UINT64_MAX
#define LEAK_SUMMARY_SIZE (2 * sizeof(struct number_text) + sizeof(" in "))

enum {
    KNOWN_LIMIT = 65536,      /* distinct findings; past this, the unlisted ones go uncounted */
    COUNT_FACT_LIMIT = 30000, /* a capture holds LIMIT_FACTS. Later counts wait for the end */
    KEPT_DEPTH = 32,

    /* Past this many frames in all, which take 4 MiB, stacks are kept shorter. */
    FRAME_BUDGET = 1024 * 1024,
    SHORT_DEPTH = 4,
};

struct finding_state {
    uint64_t written_count;
    uint64_t leaked_bytes;
};

struct findings {
    struct heap_observer observer;
    const struct check_gate *gate;
    char *const *command_line;
    const struct recording_request *request;

    struct agent_writer *writer; /* from the first process on */
    struct finding_list list;
    VEC(struct finding_state) states; /* beside the list's findings */
    struct map known;                 /* by key_of: a finding's number, or NOT_LISTED */
    uint64_t counts_due_ns;
    size_t count_facts;
    bool has_running_process;
    char *verdict; /* made while the capture is open, and printed last */

    struct stack_table stacks; /* equal stacks of any two processes have one id */
    size_t kept_frames;
    struct names carried; /* keeps the frames' symbols, in case their module is unloaded */
    struct variables variables;
};

/* NULL for 0, and for a number that the process has not given out. */
static const struct ledger_site *finding_site(const struct heap_process *process, uint32_t site)
{
    return site - 1 < process->ledger.sites.count ? &process->ledger.sites.items[site - 1] : NULL;
}

static void site_added(struct heap_observer *self, struct heap_process *process, uint32_t site,
                       const struct call_stack *stack)
{
    struct findings *findings = (struct findings *)self;
    struct source *source = process->recorder->base.writer.source;
    struct call_frame frames[KEPT_DEPTH];
    size_t known = stack_table_count(&findings->stacks);
    size_t depth =
        MIN(stack->depth, findings->kept_frames < FRAME_BUDGET ? KEPT_DEPTH : SHORT_DEPTH);
    struct delivery sample = {.record = &(struct record){.misc = PERF_RECORD_MISC_USER},
                              .machine = &source->machine,
                              .thread = heap_process_leader(process),
                              .stack = {frames, depth, STACK_COMPLETE}};

    /* How a stack was found must not tell two equal ones apart. */
    for (size_t i = 0; i < depth; i++) {
        frames[i] = stack->frames[i];
        frames[i].is_guess = false;
    }
    findings->stacks.machine = &source->machine;
    findings->stacks.symbolizer = findings->carried.symbolizer = source->symbolizer;
    process->ledger.sites.items[site - 1].stack =
        stack_table_add(&findings->stacks, sample.thread, &sample.stack);
    if (stack_table_count(&findings->stacks) == known)
        return;
    findings->kept_frames += depth;

    /* A library may be unloaded before its leak is found. */
    names_carry_new(&findings->carried, &sample);
}

char *findings_name_object(struct findings *findings, struct heap_process *process,
                           uint64_t address, uint32_t *allocation)
{
    uint64_t place;

    *allocation = 0;
    findings->variables.symbolizer = process->recorder->base.writer.source->symbolizer;

    struct module *module = variables_locate(&findings->variables,
                                             heap_process_leader(process)->space, address, &place);
    const char *name = module ? variables_find_in(&findings->variables, module, place) : NULL;

    if (name)
        return string_copy(name);
    if (module)
        return string_format(UNNAMED_VARIABLE "%s+%#" PRIx64, module->name, place);

    const struct block *block = ledger_block_holding(&process->ledger, address, &place);

    if (!block)
        return string_format("%#" PRIx64, address);
    *allocation = block->site;
    return string_format("byte %s of a block of %s", format_count(address - place).text,
                         format_counted(block->size, "byte").text);
}

/* Only files are at the same offsets in every run. */
struct number_text findings_site_id(const struct findings *findings,
                                    const struct heap_process *process, uint32_t site)
{
    const struct stack_table *stacks = &findings->stacks;
    const struct ledger_site *known = finding_site(process, site);
    struct stack stack = known ? stack_table_get(stacks, known->stack) : (struct stack){0};
    uint64_t hash = 0;

    for (size_t i = 0; i < stack.depth; i++) {
        const struct site *call = &stacks->sites.items[stack.sites[i]];

        if (call->module->kind == MODULE_FILE)
            hash =
                hash_mix(hash + call->offset + ((uint64_t)call->module->build_id.bytes[0] << 40));
    }
    return format_short("%08x", (uint32_t)hash);
}

bool findings_site_matches(struct findings *findings, const struct heap_process *process,
                           uint32_t site, const char *pattern)
{
    struct stack_table *stacks = &findings->stacks;
    const struct ledger_site *known = finding_site(process, site);

    return known &&
           (strcmp(findings_site_id(findings, process, site).text, pattern) == 0 ||
            frame_pattern_matches((struct frame_pattern){false, pattern}, stacks, known->stack));
}

static void write_fact(struct findings *findings, const char *key, const char *value)
{
    struct agent_writer *writer = findings->writer;

    writer->status = writer->status ?: file_sink_add_fact(writer->file, key, value, &writer->error);
}

void findings_set_coverage(struct findings *findings, const char *key, uint64_t value)
{
    if (findings->writer)
        agent_writer_add_fact(findings->writer, key, format_short("%" PRIu64, value).text);
}

/* The threads of a race or a cycle may be met in any order. */
static uint64_t key_of(const struct finding *finding, enum finding_kind kind)
{
    bool is_unordered =
        kind == FINDING_RACE || kind == FINDING_DEADLOCK || kind == FINDING_LOCK_ORDER;
    uint64_t key = hash_mix(map_pair(kind, UINT32_MAX));

    vec_each (listed, &finding->stacks)
        key = (is_unordered ? key : hash_mix(key)) + hash_mix(hash_mix(listed->stack + 1ULL));
    return key;
}

/* The whole command, unless it writes to a stream, as under `remote`, or has control characters. */
static const char *next_command(struct findings *findings, const char *options)
{
    char *const *words = findings->command_line;
    AUTO_FREE struct buffer line = {0};

    for (int i = 0; words[i]; i++) {
        text_add_shell_word(&line, words[i]);
        if (i == 2)
            buffer_print(&line, " %s", options);
    }

    const char *clean = text_clean(&findings->list.arena, buffer_text(&line));

    if (!recording_path_is_stream(findings->request->output.path ?: "") &&
        strcmp(clean, buffer_text(&line)) == 0)
        return clean;
    return arena_format(&findings->list.arena, "run it again with `check %s %s`", words[2],
                        options);
}

static void list_finding(struct findings *findings, struct heap_process *process,
                         const struct new_finding *new, struct finding *finding)
{
    struct arena *arena = &findings->list.arena;

    finding->comm = text_clean(arena, heap_process_leader(process)->comm);
    finding->pid = process->base.traced->pid;
    finding->summary = text_clean(arena, new->summary);
    finding->advice = text_clean(arena, new->advice ?: "");
    finding->next = new->options ? next_command(findings, new->options) : "";
    vec_push(&findings->list.findings, *finding);
    vec_push(&findings->states, (struct finding_state){0});
}

/* Returns the finding's number in the list, or NOT_LISTED. `rows` gets its sites' capture rows. */
static uint64_t find_or_list(struct findings *findings, struct heap_process *process,
                             const struct new_finding *new, uint32_t *rows)
{
    struct finding_list *list = &findings->list;
    struct finding finding = {.kind = finding_kind_name(new->kind)};

    for (size_t i = 0; i < FINDING_STACK_LIMIT && new->stacks[i].role; i++) {
        const struct ledger_site *site = finding_site(process, new->stacks[i].site);

        if (!site)
            continue;
        rows[finding.stacks.count] = site->index;
        vec_push(&finding.stacks,
                 (struct listed_stack){.role = new->stacks[i].role, .stack = site->stack});
    }

    uint64_t key = key_of(&finding, new->kind);
    const struct map_entry *known = map_find(&findings->known, key);
    uint64_t number = known ? known->number : NOT_LISTED;

    if (!known) {
        bool is_suppressed =
            suppressions_match(&findings->gate->suppressions, list->stacks, &finding);

        if (!is_suppressed && list->findings.count < FINDING_LIMIT) {
            list_finding(findings, process, new, &finding);
            return map_put(&findings->known, key)->number = list->findings.count - 1;
        }
        if (findings->known.count < KNOWN_LIMIT) {
            map_put(&findings->known, key)->number = NOT_LISTED;
            ++*(is_suppressed ? &list->suppressed : &list->unlisted);
        }
    }
    vec_free(&finding.stacks);
    return number;
}

static void record_finding(struct findings *findings, size_t number, const uint32_t *rows)
{
    const struct finding *finding = &findings->list.findings.items[number];
    AUTO_FREE struct buffer value = {0};

    finding_encode(finding, rows, &value);
    if (number)
        write_fact(findings, FACT_FINDING, buffer_text(&value));
    else /* the closing lines read this one */
        agent_writer_add_fact(findings->writer, FACT_FINDING, buffer_text(&value));
    findings->states.items[number].written_count = finding->count;
}

/* What has been printed is in the capture, also if perch is killed the next moment. */
static void print_findings(struct findings *findings, size_t first)
{
    struct agent_writer *writer = findings->writer;
    struct finding_list *list = &findings->list;

    if (first == list->findings.count)
        return;
    writer->status = writer->status ?: file_sink_flush(writer->file, &writer->error);
    for (size_t i = first; i < list->findings.count; i++) {
        AUTO_FREE char *text = NULL;
        size_t size;
        FILE *out = memory_check(open_memstream(&text, &size));

        /* One write keeps the program's own output from coming between the lines. */
        finding_print(list, &list->findings.items[i], "perch: ", FINDING_SHOWN_DEPTH, out);
        fputs(memory_check(fclose(out) == 0 ? text : NULL), stderr);
    }
    if (list->findings.count == FINDING_LIMIT)
        warning_print("that is %s findings: further ones are only counted",
                      format_count(FINDING_LIMIT).text);
}

void findings_add(struct findings *findings, struct heap_process *process,
                  const struct new_finding *finding)
{
    uint32_t rows[FINDING_STACK_LIMIT];
    uint64_t number = find_or_list(findings, process, finding, rows);

    if (number != NOT_LISTED && !findings->list.findings.items[number].count++) {
        record_finding(findings, (size_t)number, rows);
        print_findings(findings, (size_t)number);
    }
}

static void write_counts(struct findings *findings)
{
    for (size_t i = 0; i < findings->states.count; i++) {
        const struct finding *finding = &findings->list.findings.items[i];
        struct finding_state *state = &findings->states.items[i];

        if (state->written_count == finding->count)
            continue;

        bool is_leak = finding->kind == finding_kind_name(FINDING_LEAK);
        AUTO_FREE char *value = string_format("%zu\t%" PRIu64 "%s%s", i, finding->count,
                                              is_leak ? "\t" : "", is_leak ? finding->summary : "");

        write_fact(findings, FACT_FINDING_COUNT, value);
        state->written_count = finding->count;
        findings->count_facts++;
    }
}

struct leak {
    uint32_t site;
    uint64_t bytes, blocks;
};

DEFINE_ORDER(largest_leak_first, struct leak, bytes, LARGEST_FIRST)

static void add_leak(struct findings *findings, struct heap_process *process,
                     const struct leak *leak)
{
    const struct new_finding new = {FINDING_LEAK, "", .stacks = {{"allocation", leak->site}}};
    uint32_t row;
    uint64_t number = find_or_list(findings, process, &new, &row);

    if (number == NOT_LISTED)
        return;

    struct finding *finding = &findings->list.findings.items[number];
    uint64_t bytes = findings->states.items[number].leaked_bytes += leak->bytes;
    bool is_new = !finding->count;
    char *summary =
        is_new ? arena_alloc(&findings->list.arena, LEAK_SUMMARY_SIZE) : (char *)finding->summary;

    finding->count += leak->blocks;
    snprintf(summary, LEAK_SUMMARY_SIZE, "%s in %s", format_counted(bytes, "byte").text,
             format_counted(finding->count, "block").text);
    finding->summary = summary;
    if (is_new)
        record_finding(findings, (size_t)number, &row);
}

/* Only this last scan makes findings, so that a snapshot's leaks are not counted twice. */
static void last_look(struct heap_observer *self, struct heap_process *process)
{
    struct findings *findings = (struct findings *)self;
    AUTO_FREE VEC(struct leak) leaks = {0};
    size_t first_new = findings->list.findings.count;

    for (uint32_t site = 1; site <= process->ledger.sites.count; site++) {
        const double *values = finding_site(process, site)->values;

        if (values[SITE_LEAKED_BLOCKS] >= 1)
            vec_push(&leaks, (struct leak){site, (uint64_t)values[SITE_LEAKED_BYTES],
                                           (uint64_t)values[SITE_LEAKED_BLOCKS]});
    }
    vec_sort(&leaks, largest_leak_first);
    vec_each (leak, &leaks)
        add_leak(findings, process, leak);
    print_findings(findings, first_new);
}

static void process_began(struct heap_observer *self, struct heap_process *process,
                          const struct heap_process *parent)
{
    struct findings *findings = (struct findings *)self;

    (void)parent;
    findings->writer = &process->recorder->base.writer;
    findings->list.capture = &findings->writer->source->capture;
    if (process->base.is_attached)
        agent_writer_add_fact(
            findings->writer, FACT_CHECK_GAP,
            "perch attached to a running process, and did not see what came before.");
}

static void process_ended(struct heap_observer *self, struct heap_process *process)
{
    if (process->recorder->base.settings.check == CHECK_MEMORY &&
        process->values[PROCESS_LIVE_BYTES] &&
        !(process->values[PROCESS_FLAGS] & (PROCESS_SCAN_IS_FINAL | PROCESS_IS_REPLACED)))
        agent_writer_add_fact(
            ((struct findings *)self)->writer, FACT_CHECK_GAP,
            "A process had no leak scan at its end, as after SIGKILL, so its leaks are unknown.");
}

static void step(struct heap_observer *self, struct heap_recorder *recorder,
                 struct recording_loop *loop)
{
    struct findings *findings = (struct findings *)self;
    size_t count = findings->list.findings.count;
    uint64_t now = clock_ns(CLOCK_MONOTONIC);

    findings->has_running_process = recorder->base.processes.count;
    if (loop->signal_events & SIGNAL_USER)
        fprintf(stderr, "perch: %s finding%s so far%s\n", format_count(count).text, plural(count),
                recorder->base.settings.check == CHECK_MEMORY ? "; leaks become findings at the end"
                                                              : "");
    if (now >= findings->counts_due_ns && findings->count_facts < COUNT_FACT_LIMIT) {
        findings->counts_due_ns = now + COUNT_PAUSE_NS;
        write_counts(findings);
    }
}

static void end(struct heap_observer *self, struct heap_recorder *recorder)
{
    struct findings *findings = (struct findings *)self;
    struct agent_writer *writer = findings->writer = &recorder->base.writer;
    struct finding_list *list = &findings->list;
    uint32_t processes = recorder->has_seen_allocator ? recorder->row_counts[HEAP_PROCESSES] : 0;
    size_t size;

    list->capture = &writer->source->capture;
    if (findings->has_running_process)
        agent_writer_add_fact(findings->writer, FACT_CHECK_GAP,
                              "The program was still running when the check ended.");
    write_counts(findings);
    findings_set_coverage(findings, FACT_SUPPRESSED_FINDINGS, list->suppressed);
    findings_set_coverage(findings, FACT_UNLISTED_FINDINGS, list->unlisted);
    findings_set_coverage(findings, FACT_CHECKED_PROCESSES, processes);
    list->is_cut = writer->source->is_short_of_memory || file_sink_totals(writer->file).is_full;
    if (list->is_cut)
        capture_set_fact_number(&writer->source->capture, FACT_REACHED_SIZE_LIMIT, 1);
    if (findings->request->is_quiet && !list->findings.count && !list->is_cut)
        return;

    FILE *out = memory_check(open_memstream(&findings->verdict, &size));

    finding_list_print_verdict(list, "perch: ", !findings->request->is_quiet || list->is_cut, out);
    memory_check(fclose(out) == 0 ? findings->verdict : NULL);
}

static int finish(struct heap_observer *self, int status)
{
    struct findings *findings = (struct findings *)self;

    fputs(findings->verdict ?: "", stderr);
    return check_gate_status(findings->gate, &findings->list, status);
}

struct findings *findings_create(const struct check_gate *gate,
                                 const struct recording_request *request, char *const *command_line,
                                 bool wants_full_names)
{
    struct findings *findings = memory_alloc(1, sizeof(*findings));

    findings->stacks.labels.wants_full = wants_full_names;
    findings->observer = (struct heap_observer){.process_began = process_began,
                                                .site_added = site_added,
                                                .takes_signal = crash_check_signal,
                                                .last_look = last_look,
                                                .process_ended = process_ended,
                                                .step = step,
                                                .end = end,
                                                .finish = finish};
    findings->gate = gate;
    findings->command_line = command_line;
    findings->request = request;
    findings->list.stacks = &findings->stacks;
    return findings;
}

struct heap_observer *findings_observer(struct findings *findings)
{
    return &findings->observer;
}

void findings_destroy(struct findings *findings)
{
    stack_table_free(&findings->stacks);
    names_free(&findings->carried);
    variables_free(&findings->variables);
    finding_list_free(&findings->list);
    vec_free(&findings->states);
    map_free(&findings->known);
    free(findings->verdict);
    free(findings);
}
