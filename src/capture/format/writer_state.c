#include "capture/format/writer_state.h"

#include <sys/mman.h>

struct state_writer {
    struct capture_writer *writer;
    const struct capture_event *event;
    struct buffer bytes;
    struct error *err;
    int status;
};

static void put_record(struct state_writer *state, struct record *record)
{
    if (state->status)
        return;
    record->event = state->event;
    state->bytes.size = 0;
    record_encode(record, &state->bytes);
    state->status =
        capture_writer_put(state->writer, state->bytes.bytes, state->bytes.size, state->err);
}

static struct record mapping_record(const struct mapping *mapping, int32_t pid, uint16_t mode)
{
    const struct module *module = mapping->module;

    return (struct record){
        .type = PERF_RECORD_MMAP2,
        .misc = mode,
        .pid = pid,
        .tid = pid,
        .mapping = {.start = mapping->start,
                    .length = mapping->end - mapping->start,
                    .file_offset = mapping->offset,
                    .path = module->kind == MODULE_JIT ? "//anon" : module->path,
                    .build_id = module->build_id,
                    .inode = module->file_id,
                    .protection = PROT_READ | (mapping->is_code ? PROT_EXEC : 0),
                    .flags = MAP_PRIVATE},
    };
}

/* perf wants the kernel's own mapping first, and once. */
static void put_kernel(struct state_writer *state, const struct address_space *kernel)
{
    address_space_each (mapping, kernel) {
        const struct module *module = mapping->module;

        if (module->kind != MODULE_KERNEL)
            continue;

        struct record record = mapping_record(mapping, -1, PERF_RECORD_MISC_KERNEL);
        AUTO_FREE char *path = string_format("%s%s", module->path, module->anchor_symbol ?: "");

        record.mapping.path = path;
        record.mapping.file_offset = module->anchor_address;
        put_record(state, &record);
        break;
    }
    address_space_each (mapping, kernel) {
        struct record record = mapping_record(mapping, -1, PERF_RECORD_MISC_KERNEL);

        if (mapping->module->kind == MODULE_KERNEL_MODULE)
            put_record(state, &record);
    }
}

/* The program goes first, since readers take the first mapped file to be the program. */
static void put_space(struct state_writer *state, const struct address_space *space, int32_t pid)
{
    for (int is_library = 0; is_library <= 1; is_library++) {
        address_space_each (mapping, space) {
            struct record record = mapping_record(mapping, pid, PERF_RECORD_MISC_USER);

            if ((mapping->module != space->program) == is_library)
                put_record(state, &record);
        }
    }
}

int capture_writer_put_machine(struct capture_writer *writer, const struct machine *machine,
                               const struct capture_event *event, struct error *err)
{
    struct state_writer state = {.writer = writer, .event = event, .err = err};
    AUTO_FREE_WITH(map_free) struct map written_processes = {0};

    put_kernel(&state, &machine->kernel);
    map_each (entry, &machine->threads) {
        const struct thread *thread = entry->pointer;
        struct record name = {
            .type = PERF_RECORD_COMM, .pid = thread->pid, .tid = thread->tid, .comm = thread->comm};

        if (thread->has_exited || thread->tid < 0)
            continue;
        put_record(&state, &name);
        if (!map_put(&written_processes, (uint32_t)thread->pid)->number++)
            put_space(&state, thread->space, thread->pid);
    }
    buffer_free(&state.bytes);
    return state.status;
}
