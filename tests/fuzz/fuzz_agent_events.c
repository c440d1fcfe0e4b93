/* What a corrupt program may leave in the agent's ring and on its stack, as the recorder reads it.
 */
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "kernel/sysfs.h"
#include "record/heap/heap_process.h"

#define STATE(field) (AGENT_CODE_SIZE + offsetof(struct agent_state, field))
#define STACK_START 4096

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* The traced process has the fuzzer's own mappings. */
static struct heap_recorder *open_recorder(void)
{
    static struct topology topology;
    static struct event_list events = {.topology = &topology};
    static struct source source;
    static struct heap_recorder recorder;
    struct file_sink *file;
    struct error err;

    if (source.parts)
        return &recorder;
    if (topology_read(&topology, sysfs_root(), NULL, &err) ||
        source_open_bare(&source, &(struct source_options){.events = &events}, &err))
        abort();
    heap_capture_describe(&source.capture, 0);
    if (file_sink_open(&(struct writer_options){.path = "/dev/null"}, &source, &source.machine,
                       &file, &err))
        abort();
    agent_writer_open(&recorder.base.writer, &source, file);
    recorder.base.stacks =
        (struct agent_stacks){.unwinder = source.unwinder, .machine = &source.machine};
    tracker_add_mappings(source.tracker, getpid(), getpid());
    return &recorder;
}

/* The fuzzer could guess neither an address in code nor an event's checksum. */
static uint32_t write_memory(int memory, uint64_t *words, size_t size)
{
    uint32_t head = (uint32_t)MIN(size / sizeof(struct agent_event), AGENT_RING_SIZE);

    for (size_t i = 0; i < size / sizeof(*words); i++) {
        if (words[i] >> 48 == 0xffff)
            words[i] = (uintptr_t)LLVMFuzzerTestOneInput + (words[i] & 0xfffff);
    }
    tracee_write(memory, STACK_START, words, MIN(size, AGENT_CODE_SIZE - STACK_START));
    for (uint32_t i = 0; i < head; i++) {
        struct agent_event *event = (struct agent_event *)words + i;

        event->checksum = event->checksum ?: agent_event_checksum(event, i);
    }
    tracee_write(memory, STATE(ring), words, head * sizeof(struct agent_event));
    tracee_write(memory, STATE(head), &head, sizeof(head));
    return head;
}

static void request_stack(struct heap_process *process, const uint64_t *words, size_t size)
{
    struct pending_request pending = {
        .request = {.depth = (uint32_t)size % 4, .answer.stack_high = STACK_START + size}};
    size_t taken = MIN(size, sizeof(pending.registers)) & ~7UL;

    memcpy(pending.registers, words + (size - taken) / sizeof(*words), taken);
    pending.registers[process->base.agent.arch->frames->stack_pointer] = STACK_START;
    heap_process_unwind(process, &pending);
    if (pending.request.answer.rule_count > AGENT_ANSWER_RULES)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct heap_process *process = memory_alloc(1, sizeof(*process));
    struct traced_process traced = {.pid = getpid(), .memory = memfd_create("agent", 0)};
    AUTO_FREE uint64_t *words = memory_copy(bytes, size);
    uint32_t head = write_memory(traced.memory, words, size);
    const struct ledger *ledger = &process->ledger;

    *process = (struct heap_process){.recorder = open_recorder(),
                                     .base.recorder = &open_recorder()->base,
                                     .base.traced = &traced,
                                     .base.agent = {.memory = traced.memory, .arch = arch_native()},
                                     .maps_due_ns = UINT64_MAX,
                                     .ledger.sample_interval = size % 2 ? 4096 : 0};
    request_stack(process, words, size);
    heap_process_drain(process, true);
    heap_process_write(process);
    for (size_t i = 0; i < ALLOCATOR_LIMIT; i++)
        free(live_blocks_sorted(&process->ledger.blocks[i]));
    for (size_t i = 1; i < ledger->mapped.count; i++) {
        if (ledger->mapped.items[i - 1].end > ledger->mapped.items[i].start)
            abort();
    }
    if (process->base.agent.settings.tail != head || process->recorder->base.writer.status)
        abort();
    heap_process_deinit(process);
    free(process);
    close(traced.memory);
    return 0;
}
