#include "feature/script/script.h"

#include "base/io/file.h"
#include "base/text.h"
#include "view/text/capture_info.h"
#include "view/tracepoint/trace_text.h"

enum {
    FLUSH_SIZE = 64 * KIB,
    ADDRESS_WIDTH = 16,
    PLACE_FIELDS = SCRIPT_IP | SCRIPT_SYM | SCRIPT_DSO | SCRIPT_SRCLINE,
};

struct script {
    struct replay *replay;
    struct filter *filter;
    const struct script_options *options;
    FILE *out;
    unsigned fields; /* of the current record */
    size_t event_width;
    uint64_t previous_time;
    string_vec module_paths; /* clean, by module id */
    struct trace_text tracepoints;
    struct buffer name;
    struct buffer text;
    struct arena arena;
};

static void put_filling(struct buffer *text, char filling, size_t used, size_t width)
{
    if (used < width)
        memset(buffer_extend(text, width - used), filling, width - used);
}

/* A capture has millions of numbers, and printf would take most of the time. */
static inline void put_number(struct buffer *text, uint64_t value, unsigned base, char filling,
                              size_t width)
{
    char digits[20];
    size_t start = sizeof(digits);

    do {
        digits[--start] = "0123456789abcdef"[base == 16 ? value & 15 : value % 10];
        value = base == 16 ? value >> 4 : value / 10;
    } while (value);
    put_filling(text, filling, sizeof(digits) - start, width);
    buffer_put(text, digits + start, sizeof(digits) - start);
}

static void put_name(struct script *script, const char *name, size_t width)
{
    script->name.size = 0;
    text_append(&script->name, name);
    put_filling(&script->text, ' ', script->name.size, width);
    buffer_put(&script->text, script->name.bytes, script->name.size);
}

static void put_ids(struct script *script)
{
    const struct record *record = &script->replay->record;

    if (script->fields & SCRIPT_PID && script->fields & SCRIPT_TID)
        buffer_print(&script->text, "%5d/%-5d ", record->pid, record->tid);
    else if (script->fields & (SCRIPT_PID | SCRIPT_TID))
        buffer_print(&script->text, "%5d ",
                     script->fields & SCRIPT_PID ? record->pid : record->tid);
    if (script->fields & SCRIPT_CPU && record->cpu >= 0) {
        buffer_put_text(&script->text, "[");
        put_number(&script->text, (uint64_t)record->cpu, 10, '0', 3);
        buffer_put_text(&script->text, "] ");
    }
}

static void put_time(struct script *script)
{
    const struct script_options *options = script->options;
    uint64_t time = script->replay->record.time, origin = script->previous_time ?: time;

    if (options->counts_from_previous || !script->previous_time)
        script->previous_time = time;
    if (options->counts_from_first || options->counts_from_previous)
        time -= MIN(origin, time);
    put_number(&script->text, time / NS_PER_S, 10, ' ', 5);
    buffer_put_text(&script->text, ".");
    if (options->shows_nanoseconds)
        put_number(&script->text, time % NS_PER_S, 10, '0', 9);
    else
        put_number(&script->text, time % NS_PER_S / NS_PER_US, 10, '0', 6);
    buffer_put_text(&script->text, ": ");
}

/* Before a stack the comm is not padded: scripts find a sample by its text in the first column. */
static void put_header(struct script *script, bool shows_stack)
{
    if (script->fields & SCRIPT_COMM) {
        put_name(script, script->replay->thread->comm, shows_stack ? 0 : 16);
        buffer_put_text(&script->text, " ");
    }
    put_ids(script);
    if (script->fields & SCRIPT_TIME)
        put_time(script);
}

static void put_event(struct script *script)
{
    const struct record *record = &script->replay->record;

    if (script->fields & SCRIPT_PERIOD) {
        put_number(&script->text, record->sample.period, 10, ' ', 10);
        buffer_put_text(&script->text, " ");
    }
    if (script->fields & SCRIPT_EVENT) {
        put_name(script, record->event->name, script->event_width);
        buffer_put_text(&script->text, ": ");
    }
    if (script->fields & SCRIPT_TRACE)
        trace_text_append(&script->tracepoints, &script->text);
    if (script->fields & SCRIPT_ADDR)
        put_number(&script->text, record->sample.address, 16, ' ', ADDRESS_WIDTH);
}

static const char *module_path(struct script *script, const struct module *module)
{
    vec_extend(&script->module_paths, (size_t)module->id + 1);
    const char **path = &script->module_paths.items[module->id];

    if (!*path)
        *path = text_clean(&script->arena, module->path);
    return *path;
}

static void put_symbol(struct script *script, const struct frame *frame, uint64_t offset)
{
    const struct function *function = &script->replay->stacks.functions.items[frame->function];
    const struct symbol *symbol = script->replay->stacks.sites.items[frame->site].symbol;
    bool is_known = symbol->raw_name || symbol->size; /* by name, or from an unwind table */

    buffer_put_text(&script->text, " ");
    buffer_put_text(&script->text, is_known || function->is_named ? function->name : "[unknown]");
    if (script->fields & SCRIPT_SYMOFF && is_known) {
        buffer_put_text(&script->text, "+0x");
        put_number(&script->text, offset - symbol->start, 16, ' ', 0);
    }
}

static void put_line(struct script *script, const struct frame *frame, const struct site *site)
{
    buffer_put_text(&script->text, "\n  ");
    if (frame->file) {
        buffer_put_text(&script->text,
                        script->options->shows_source_paths ? frame->file : path_name(frame->file));
        buffer_put_text(&script->text, ":");
        put_number(&script->text, frame->line, 10, ' ', 0);
    } else {
        buffer_put_text(&script->text, site->module->name);
        buffer_put_text(&script->text, "[");
        put_number(&script->text, site->offset, 16, ' ', 0);
        buffer_put_text(&script->text, "]");
    }
}

/* `offset` is `address` as an offset in the module. */
static void put_place(struct script *script, const struct frame *frame, uint64_t address,
                      uint64_t offset)
{
    const struct site *site = &script->replay->stacks.sites.items[frame->site];

    if (script->fields & SCRIPT_IP)
        put_number(&script->text, address, 16, ' ', ADDRESS_WIDTH);
    if (script->fields & SCRIPT_SYM)
        put_symbol(script, frame, offset);
    if (script->fields & SCRIPT_DSO && !frame->is_inlined) {
        buffer_put_text(&script->text, " (");
        buffer_put_text(&script->text, module_path(script, site->module));
        buffer_put_text(&script->text, ")");
    }
    if (script->fields & SCRIPT_SRCLINE)
        put_line(script, frame, site);
    if (frame->is_inlined)
        buffer_put_text(&script->text, " (inlined)");
}

/* As in perf, inlined code gets the name of the symbol that holds it, but its own source line. */
static void put_leaf(struct script *script, const struct call_frame *leaf, uint32_t site)
{
    struct stack_table *stacks = &script->replay->stacks;
    size_t count;
    const struct frame *frames = stack_table_frames(stacks, site, &count);
    struct frame frame = frames[count - 1];

    frame.file = frames[0].file;
    frame.line = frames[0].line;
    buffer_put_text(&script->text, " ");
    put_place(script, &frame, leaf->address,
              stacks->sites.items[site].offset + leaf->is_return_address);
}

/*
 * As in perf, a user frame shows its offset in its file: that of the return address if the kernel
 * made the chain, and one less, which is inside the call, if it was unwound from a copy.
 */
static void put_stack(struct script *script, const struct call_stack *calls, const uint32_t *sites)
{
    struct stack_table *stacks = &script->replay->stacks;
    bool is_unwound = script->replay->record.event->attr.sample_type & PERF_SAMPLE_STACK_USER;
    uint64_t depth = MIN(calls->depth, script->options->depth_limit ?: UINT64_MAX);

    buffer_put_text(&script->text, "\n");
    for (size_t i = 0; i < depth; i++) {
        const struct call_frame *call = &calls->frames[i];
        uint64_t offset = stacks->sites.items[sites[i]].offset +
                          (call->is_return_address && (call->in_kernel || !is_unwound));
        size_t count;
        const struct frame *frames = stack_table_frames(stacks, sites[i], &count);

        for (size_t j = 0; j < count; j++) {
            buffer_put_text(&script->text, "\t");
            put_place(script, &frames[j], call->in_kernel ? call->address : offset, offset);
            buffer_put_text(&script->text, "\n");
        }
    }
}

static void put_sample(struct script *script)
{
    struct replay *replay = script->replay;
    const struct capture_event *event = replay->record.event;
    bool shows_stack = !script->options->hides_stacks &&
                       event->attr.sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
    struct call_stack calls = replay_unwind(replay);
    uint32_t stack = stack_table_add(&replay->stacks, replay->thread, &calls);
    const uint32_t *sites = stack_table_get(&replay->stacks, stack).sites;

    script->fields = script_fields_of(&script->options->fields, event, shows_stack);
    if (!script->fields || !filter_takes_stack(script->filter, &replay->stacks, stack))
        return;
    shows_stack = shows_stack && script->fields & PLACE_FIELDS;
    put_header(script, shows_stack);
    put_event(script);
    if (shows_stack)
        put_stack(script, &calls, sites);
    else if (script->fields & PLACE_FIELDS)
        put_leaf(script, calls.frames, sites[0]);
    buffer_put_text(&script->text, "\n");
}

static void put_other_record(struct script *script)
{
    const struct record *record = &script->replay->record;

    script->fields = script_fields_of(&script->options->fields, record->event, false);
    put_header(script, false);
    script_record_append(record, &script->text);
    buffer_put_text(&script->text, "\n");
}

static void flush_text(struct script *script)
{
    fwrite(buffer_text(&script->text), 1, script->text.size, script->out);
    script->text.size = 0;
}

static int take_record(void *context, struct error *err)
{
    struct script *script = context;
    const struct record *record = &script->replay->record;

    (void)err;
    if (!replay_passes(script->replay, script->filter))
        return 0;
    if (record->type == PERF_RECORD_SAMPLE)
        put_sample(script);
    else if (script_record_is_shown(&script->options->records, record))
        put_other_record(script);
    if (script->text.size < FLUSH_SIZE)
        return 0;
    flush_text(script);
    return ferror(script->out) ? REPLAY_STOP : 0;
}

int script_print(struct replay *replay, struct filter *filter, const struct script_options *options,
                 FILE *out, struct error *err)
{
    struct script script = {.replay = replay,
                            .filter = filter,
                            .options = options,
                            .out = out,
                            .tracepoints.replay = replay};

    vec_each (event, &replay->capture.events) {
        if (!capture_event_is_dummy(*event))
            script.event_width = MAX(script.event_width, strlen((*event)->name));
    }
    if (options->shows_header)
        capture_print_header(&replay->capture, out);
    replay_attach(replay, (struct replay_consumer){take_record, NULL, &script});

    int status = replay_run(replay, err);

    flush_text(&script);
    vec_free(&script.module_paths);
    trace_text_free(&script.tracepoints);
    buffer_free(&script.name);
    buffer_free(&script.text);
    arena_free(&script.arena);
    return status;
}
