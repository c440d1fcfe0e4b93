#include "record/agent/agent.h"

#include <sys/mman.h>

#include "base/clock.h"
#include "record/agent/image.h"

#define STATE(field) AGENT_STATE(agent, field)

enum {
    CALL_CODE_ROOM = 32,
    EVENTS_PER_READ = 1024,
    THREADS_PER_READ = 512,
};

/* The agent's last bytes hold a copy of hooking_ops.call_and_return. */
static uint64_t call_code(const struct agent *agent)
{
    return agent->address + AGENT_CODE_SIZE - CALL_CODE_ROOM;
}

static int64_t map(const struct agent *agent, int tid, uint64_t code, uint64_t address,
                   uint64_t size, int protection, int flags)
{
    const uint64_t arguments[] = {
        address,    size, (uint64_t)protection, (uint64_t)flags | MAP_PRIVATE | MAP_ANONYMOUS,
        UINT64_MAX, 0};

    return tracee_call(tid, agent->memory, code, agent->arch->hooking->mmap_call, arguments);
}

int64_t agent_call(const struct agent *agent, int tid, unsigned number, const uint64_t arguments[6])
{
    return tracee_call(tid, agent->memory, call_code(agent), number, arguments);
}

uint64_t agent_map(const struct agent *agent, int tid, uint64_t address, size_t size,
                   int protection)
{
    int64_t result = map(agent, tid, call_code(agent), address, size, protection, MAP_NORESERVE);

    return result < 0 ? 0 : (uint64_t)result;
}

uint64_t agent_map_kept(const struct agent *agent, int tid, size_t size, bool *is_reused)
{
    uint64_t kept[2] = {0};

    tracee_read(agent->memory, STATE(kept_memory), kept, sizeof(kept));
    *is_reused = kept[0] && kept[1] >= size;
    if (*is_reused)
        return kept[0];
    kept[0] = agent_map(agent, tid, 0, size, PROT_READ | PROT_WRITE);
    kept[1] = size;
    tracee_write(agent->memory, STATE(kept_memory), kept, sizeof(kept));
    return kept[0];
}

uint64_t agent_checker(const struct agent *agent)
{
    uint64_t address = 0;

    tracee_read(agent->memory, STATE(checker), &address, sizeof(address));
    return address;
}

bool agent_reuse(struct agent *agent, uint64_t address)
{
    struct code image = agent_image(agent->arch);
    AUTO_FREE void *found = memory_alloc(1, image.size);

    if (!agent->address && image.size && tracee_read(agent->memory, address, found, image.size) &&
        memcmp(found, image.bytes, image.size) == 0)
        agent->address = address;
    return agent->address && agent->address == address;
}

/* Prefers the padding after a file's code, which never runs. Else any file's code, or 0. */
static uint64_t find_room_for_call(const struct address_space *space, struct symbolizer *symbolizer)
{
    uint64_t any = 0;

    address_space_each (mapping, space) {
        const struct elf_image *binary = mapping->module->kind == MODULE_FILE
                                             ? symbolizer_files(symbolizer, mapping->module)->binary
                                             : NULL;
        uint64_t room = mapping->offset + (mapping->end - mapping->start) - CALL_CODE_ROOM;

        for (size_t i = 0; binary && i < binary->segments.count; i++) {
            const struct elf_segment *segment = &binary->segments.items[i];
            uint64_t end = segment->offset + segment->size;

            if (segment->is_code && end > mapping->offset && end <= room)
                return mapping->end - CALL_CODE_ROOM;
        }
        any = any ?: binary ? mapping->start : 0;
    }
    return any;
}

int agent_load(struct agent *agent, int tid, const struct address_space *space,
               struct symbolizer *symbolizer, struct error *err)
{
    const struct code *call = &agent->arch->hooking->call_and_return;
    struct code image = agent_image(agent->arch);
    uint64_t room = find_room_for_call(space, symbolizer), size = agent_end_address(agent);
    uint8_t replaced[CALL_CODE_ROOM];

    if (!image.size)
        return error_set(err, ENOEXEC, "this perch has no agent for %s programs",
                         agent->arch->name);
    if (!tracee_read(agent->memory, room, replaced, sizeof(replaced)) ||
        !tracee_write(agent->memory, room, call->bytes, call->size))
        return error_set(err, EPERM, "its code cannot be written through /proc/PID/mem");

    int64_t address = map(agent, tid, room, 0, size, PROT_READ | PROT_EXEC, MAP_NORESERVE);
    int64_t state = address < 0 ? address
                                : map(agent, tid, room, (uint64_t)address + AGENT_CODE_SIZE,
                                      size - AGENT_CODE_SIZE, PROT_READ | PROT_WRITE,
                                      MAP_FIXED | MAP_NORESERVE);

    tracee_write(agent->memory, room, replaced, sizeof(replaced));
    if (state < 0)
        return error_os(err, (int)-state, "map the agent into it");
    agent->address = (uint64_t)address;
    if (!tracee_write(agent->memory, agent->address, image.bytes, image.size) ||
        !tracee_write(agent->memory, call_code(agent), call->bytes, call->size)) {
        agent->address = 0;
        return error_set(err, EIO, "the agent cannot be written through /proc/PID/mem");
    }
    return 0;
}

void agent_start(struct agent *agent)
{
    struct agent_settings *settings = &agent->settings;
    uint64_t fresh = hash_mix(clock_ns(CLOCK_MONOTONIC) + settings->epoch);

    settings->epoch = (uint32_t)fresh | 1;
    settings->seed = settings->seed ?: fresh;
    tracee_read(agent->memory, STATE(head), &settings->tail, sizeof(settings->tail));
    tracee_write(agent->memory, STATE(untracked), &(uint32_t){0}, sizeof(uint32_t));
    tracee_write(agent->memory, STATE(settings), settings,
                 offsetof(struct agent_settings, shortcuts));
}

/* The first pages stay: a thread may be on its way through a shortcut. */
void agent_stop(const struct agent *agent, int tid)
{
    uint64_t start = STATE(settings) + AGENT_CODE_SIZE;
    const uint64_t discard[6] = {start, agent_end_address(agent) - start, MADV_DONTNEED};

    tracee_write(agent->memory, STATE(settings.epoch), &(uint32_t){0}, sizeof(uint32_t));
    if (tid)
        agent_call(agent, tid, agent->arch->hooking->madvise_call, discard);
}

bool agent_read_events(struct agent *agent, bool skips_unfinished,
                       void (*take)(void *context, const struct agent_event *events, size_t count),
                       void *context)
{
    struct agent_event events[EVENTS_PER_READ];
    uint32_t *tail = &agent->settings.tail, head;

    if (!tracee_read(agent->memory, STATE(head), &head, sizeof(head)))
        return false;
    for (uint32_t left = MIN(head - *tail, AGENT_RING_SIZE); left;) {
        uint32_t first = *tail % AGENT_RING_SIZE;
        uint32_t count = MIN(MIN(left, EVENTS_PER_READ), AGENT_RING_SIZE - first);

        if (!tracee_read(agent->memory, STATE(ring) + first * sizeof(*events), events,
                         count * sizeof(*events)))
            return false;

        uint32_t whole = 0;

        while (whole < count &&
               events[whole].checksum == agent_event_checksum(&events[whole], *tail + whole))
            whole++;
        take(context, events, whole);
        *tail += whole;
        left -= whole;
        if (whole < count && !skips_unfinished)
            return false;
        *tail += whole < count;
        left -= whole < count;
    }
    return *tail == head;
}

bool agent_is_on(const struct agent *agent)
{
    uint32_t epoch = agent->settings.epoch;

    tracee_read(agent->memory, STATE(settings.epoch), &epoch, sizeof(epoch));
    return epoch == agent->settings.epoch;
}

uint32_t agent_untracked(const struct agent *agent)
{
    uint32_t count = 0;

    tracee_read(agent->memory, STATE(untracked), &count, sizeof(count));
    return count;
}

bool agent_is_busy(const struct agent *agent)
{
    struct agent_thread threads[THREADS_PER_READ] = {0};

    for (size_t i = 0; i < AGENT_THREAD_SLOTS; i++) {
        if (i % THREADS_PER_READ == 0)
            tracee_read(agent->memory, STATE(threads) + i * sizeof(*threads), threads,
                        sizeof(threads));
        if (threads[i % THREADS_PER_READ].busy_epoch == agent->settings.epoch)
            return true;
    }
    return false;
}

bool agent_take_request(const struct agent *agent, int tid, struct pending_request *pending)
{
    const struct hooking_ops *ops = agent->arch->hooking;
    const size_t word_size = agent->arch->word_size, count = agent->arch->frames->register_count;
    struct tracee_registers stopped;
    uint8_t words[sizeof(pending->registers)] = {0};

    *pending = (struct pending_request){0};
    if (!tracee_get_registers(tid, &stopped) ||
        tracee_program_counter(&stopped) - agent->address >= AGENT_CODE_SIZE ||
        stopped.values[ops->call_arguments[3]] != AGENT_REQUEST_MAGIC)
        return false;
    pending->address = stopped.values[ops->call_arguments[4]];
    if (!tracee_read(agent->memory, pending->address, &pending->request,
                     offsetof(struct agent_request, answer.tail)) ||
        pending->request.answer.is_given)
        return false;
    if (pending->request.kind != REQUEST_ROOM)
        tracee_read(agent->memory, pending->request.registers, words, count * word_size);
    for (size_t i = 0; i < count; i++)
        memcpy(&pending->registers[i], words + i * word_size, word_size);
    return true;
}

void agent_answer(const struct agent *agent, struct pending_request *pending)
{
    struct agent_answer *answer = &pending->request.answer;

    answer->is_given = true;
    answer->tail = agent->settings.tail;
    tracee_write(agent->memory, pending->address + offsetof(struct agent_request, answer), answer,
                 offsetof(struct agent_answer, rules) +
                     answer->rule_count * sizeof(*answer->rules));
}
