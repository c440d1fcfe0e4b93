#include "view/export/export.h"

#include <sys/mman.h>

#include "capture/format/note.h"
#include "record/names.h"

struct exporter {
    struct replay *replay;
    struct capture plain; /* borrows the input's strings */
    size_t fact_count;    /* of the input's, those already written */
    struct capture_writer *writer;
    struct buffer bytes;
    struct names names;
    bool has_hardware_trace;
};

static void add_plain_event(struct capture *plain, const struct capture_event *original)
{
    struct perf_event_attr attr = original->attr;

    if (attr.sample_type & PERF_SAMPLE_STACK_USER) {
        attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
        attr.exclude_callchain_user = 0;
        attr.sample_type &= ~(uint64_t)(PERF_SAMPLE_STACK_USER | PERF_SAMPLE_REGS_USER);
        attr.sample_regs_user = attr.sample_stack_user = 0;
    }
    /* The reader has turned a group's counters into a sample for each member. */
    if (capture_event_reads_group(original))
        attr.sample_type = (attr.sample_type & ~(uint64_t)PERF_SAMPLE_READ) | PERF_SAMPLE_PERIOD;

    struct capture_event *event = capture_add_event(plain, &attr, sizeof(attr));

    vec_each (id, &original->ids)
        capture_add_event_id(plain, event, *id);
    event->name = original->name;
    event->canonical = original->canonical;
    event->pmu = original->pmu;
    event->core = original->core;
    event->trace_system = original->trace_system;
    event->trace_format = original->trace_format;
}

/* Other recorders list build-ids at the end of the file, which a pipe does not have. */
static void identify_mapping(struct machine *machine, struct record *record)
{
    const struct module *module = machine_module_of(machine, record);

    if (record->type == PERF_RECORD_MMAP)
        record->mapping.protection =
            PROT_READ | (record->misc & PERF_RECORD_MISC_MMAP_DATA ? 0 : PROT_EXEC);
    record->type = PERF_RECORD_MMAP2;
    record->mapping.build_id = module->build_id;
    record->mapping.inode = module->file_id;
}

static int put_record(void *context, struct error *err)
{
    struct exporter *exporter = context;
    struct replay *replay = exporter->replay;
    struct record record = replay->record;

    exporter->has_hardware_trace |= record.type == PERF_RECORD_AUX;
    /* perf stops reading at a type of record that it does not know. */
    if (record.type >= RECORD_ATTR || record.event->index >= exporter->plain.events.count)
        return 0;
    exporter->bytes.size = 0;
    if (record.type == PERF_RECORD_SAMPLE) {
        struct delivery sample = {&record, &replay->machine, replay->thread, replay_unwind(replay)};

        unwinder_flatten(replay->unwinder, &sample.stack, &record);
        /* The registers are written only if the plain event still samples them. */
        record.sample.registers_abi = replay->record.sample.registers_abi;
        record.sample.registers = replay->record.sample.registers;
        names_encode_new(&exporter->names, &sample, &exporter->bytes);
    } else if (record.type == PERF_RECORD_MMAP || record.type == PERF_RECORD_MMAP2) {
        identify_mapping(&replay->machine, &record);
    }
    record.event = exporter->plain.events.items[record.event->index];
    record_encode(&record, &exporter->bytes);
    return capture_writer_put(exporter->writer, exporter->bytes.bytes, exporter->bytes.size, err);
}

static int put_late_facts(void *context, struct error *err)
{
    struct exporter *exporter = context;
    const struct capture *original = &exporter->replay->capture;
    struct buffer *bytes = &exporter->bytes;

    bytes->size = 0;
    for (size_t i = exporter->fact_count; i < original->facts.count; i++)
        note_encode_fact(&original->facts.items[i], bytes);
    if (replay_totals(exporter->replay)->is_truncated) {
        note_encode_fact(&(struct fact){FACT_ENDED_EARLY, "1"}, bytes);
        note_encode_fact(&(struct fact){FACT_REMARK, "exported from a capture that ended early"},
                         bytes);
    }
    return capture_writer_put(exporter->writer, bytes->bytes, bytes->size, err);
}

int export_perf(struct replay *replay, const char *path, struct error *err)
{
    struct writer_options options = {.path = path, .no_compress = true};
    AUTO_FREE struct exporter *exporter = memory_alloc(1, sizeof(*exporter));

    exporter->replay = replay;
    exporter->fact_count = replay->capture.facts.count;
    vec_each (fact, &replay->capture.facts)
        capture_add_fact(&exporter->plain, fact->key, "%s", fact->value);
    vec_each (event, &replay->capture.events)
        add_plain_event(&exporter->plain, *event);

    int status = capture_writer_open(&options, &exporter->plain, &exporter->writer, err);

    exporter->names.symbolizer = replay->symbolizer;
    exporter->names.writer = exporter->writer;
    replay_attach(replay, (struct replay_consumer){put_record, put_late_facts, exporter});
    status = status ?: replay_run(replay, err) ?: capture_writer_finish(exporter->writer, err);
    if (!status && exporter->has_hardware_trace)
        warning_print("%s has a hardware trace, which the export leaves out", replay->path);
    capture_writer_close(exporter->writer);
    names_free(&exporter->names);
    buffer_free(&exporter->bytes);
    capture_free(&exporter->plain);
    return status;
}
