#include "record/agent/hooks.h"

#include <sys/mman.h>

#include "kernel/proc/maps.h"
#include "record/agent/image.h"

#define AREA_MAGIC 0x3162757473686370ULL
#define AREA_SIZE MAX(16 * KIB, SYSTEM_PAGE_SIZE)
#define LOWEST_AREA (32 * KIB) /* a usual vm.mmap_min_addr */

_Static_assert(offsetof(struct stub_header, first) == STUB_FIRST &&
                   offsetof(struct stub_header, self) == STUB_SELF &&
                   sizeof(struct stub_header) <= STUB_CODE,
               "the stub's code knows this layout");

/* Occupies the slot of an area's first stub. */
struct area_header {
    uint64_t magic;
    uint64_t agent;
};

static void remove_jump(const struct agent *agent, const struct stub_header *header)
{
    uint8_t present[JUMP_SIZE_LIMIT];
    size_t size = MIN(header->jump_size, JUMP_SIZE_LIMIT);

    if (!header->is_permanent && tracee_read(agent->memory, header->jump_address, present, size) &&
        memcmp(present, header->jump, size) == 0)
        tracee_write(agent->memory, header->jump_address, header->replaced, size);
}

void hooks_recover(struct hooks *hooks, struct agent *agent, uint64_t page)
{
    struct stub_area area = {page, STUB_SIZE};
    struct area_header header;
    struct hook hook = {0};

    if (!tracee_read(agent->memory, page, &header, sizeof(header)) || header.magic != AREA_MAGIC)
        return;

    const bool is_ours = agent_reuse(agent, header.agent);

    for (; area.used < AREA_SIZE; area.used += STUB_SIZE) {
        if (!tracee_read(agent->memory, page + area.used, &hook.header, sizeof(hook.header)) ||
            hook.header.self != page + area.used)
            break;
        remove_jump(agent, &hook.header);
        hook.function = hook.header.jump_address;
        hook.state = hook.header.is_permanent ? HOOK_IS_APPLIED : HOOK_IS_IDLE;
        if (is_ours)
            vec_push(&hooks->all, hook);
    }
    if (is_ours)
        vec_push(&hooks->areas, area);
}

static bool is_within(uint64_t area, uint64_t size, uint64_t place, uint64_t reach)
{
    return area - place + reach <= 2 * reach - size;
}

/*
 * The last free address within reach, either below `place` or not; or 0. The far end of a gap
 * leaves the heap the most room to grow, and the near end the stack.
 */
static uint64_t find_gap(int tid, uint64_t place, uint64_t reach, uint64_t size, bool is_below)
{
    AUTO_FREE_WITH(maps_close) struct maps_reader maps = {.tid = tid};
    uint64_t found = 0;

    for (uint64_t gap = LOWEST_AREA; gap < place + (is_below ? 0 : reach) && maps_next(&maps);
         gap = maps.entry.end) {
        uint64_t end = MIN(maps.entry.start, (place + reach) & -(uint64_t)SYSTEM_PAGE_SIZE);
        uint64_t start = strcmp(maps.entry.path, "[stack]") == 0 ? gap : end - size;

        if (end >= gap + size && is_within(start, size, place, reach) &&
            (start < place) == is_below)
            found = start;
    }
    return found;
}

uint64_t hooks_map_near(const struct agent *agent, int tid, uint64_t place, uint64_t reach,
                        size_t size)
{
    for (int i = 0; i < 2; i++) {
        uint64_t hint = find_gap(tid, place, reach, size, i == 0);
        uint64_t address = hint ? agent_map(agent, tid, hint, size, PROT_READ | PROT_EXEC) : 0;

        if (address && is_within(address, size, place, reach))
            return address;
        if (address)
            agent_call(agent, tid, agent->arch->hooking->munmap_call,
                       (const uint64_t[6]){address, size});
    }
    return 0;
}

static struct stub_area *add_area(struct hooks *hooks, const struct agent *agent, int tid,
                                  uint64_t function)
{
    uint64_t address = hooks_map_near(agent, tid, function, agent->arch->hooking->reach, AREA_SIZE);
    struct area_header header = {AREA_MAGIC, agent->address};

    return address && tracee_write(agent->memory, address, &header, sizeof(header))
               ? vec_push(&hooks->areas, (struct stub_area){address, STUB_SIZE})
               : NULL;
}

/* A function gets its old stub again, and a thread that is still inside finds the same code. */
static struct hook *find_stub(struct hooks *hooks, const struct agent *agent, int tid,
                              uint64_t function, uint64_t jump_address)
{
    struct stub_area *area = NULL;

    vec_each (hook, &hooks->all) {
        if (hook->header.jump_address == jump_address)
            return hook;
    }
    vec_each (known, &hooks->areas) {
        if (known->used < AREA_SIZE &&
            is_within(known->address, AREA_SIZE, function, agent->arch->hooking->reach))
            area = known;
    }
    area = area ?: add_area(hooks, agent, tid, function);
    if (!area)
        return NULL;
    area->used += STUB_SIZE;
    return vec_push(&hooks->all,
                    (struct hook){.header.self = area->address + area->used - STUB_SIZE});
}

static const char *write_stub(const struct agent *agent, const struct patch_site *site,
                              struct buffer *stub, struct patch *patch)
{
    stub->size = 0;
    memset(buffer_extend(stub, STUB_CODE), 0, STUB_CODE);
    return agent->arch->hooking->write_stub(site, stub, patch);
}

static void fill_header(struct hook *hook, struct agent *agent, const struct patch *patch,
                        enum agent_shortcut shortcut)
{
    struct stub_header *header = &hook->header;
    struct agent_header offsets;

    memcpy(&offsets, agent_image(agent->arch).bytes, sizeof(offsets));
    header->hook.original = patch->original;
    header->hook.callee = header->hook.callee ?: patch->original - patch->prologue;
    header->thunk = agent->address + offsets.thunk;
    header->first = shortcut && agent->settings.sample_interval
                        ? agent->address + offsets.shortcuts[shortcut]
                        : patch->to_thunk;
    header->jump_address = hook->function + patch->offset;
    header->is_permanent =
        agent->settings.check == CHECK_MEMORY && agent_hook_takes_block(&header->hook);
    header->jump_size = patch->size;
    header->displaced = patch->displaced;
    memcpy(header->jump, patch->jump, patch->size);
    if (!shortcut)
        return;
    agent->settings.shortcuts[shortcut].original = patch->original;
    agent->settings.shortcuts[shortcut].to_thunk = patch->to_thunk;
    tracee_write(agent->memory, AGENT_STATE(agent, settings.shortcuts[shortcut]),
                 &agent->settings.shortcuts[shortcut], sizeof(*agent->settings.shortcuts));
}

const char *hooks_prepare(struct hooks *hooks, struct agent *agent, int tid, struct patch_site site,
                          struct agent_hook wanted, enum agent_shortcut shortcut)
{
    uint64_t function = site.address & ~agent->arch->mode_bits;
    uint8_t present[JUMP_SIZE_LIMIT];
    AUTO_FREE struct buffer stub = {0};
    struct patch patch;

    /* A first try finds out whether it can be done, before a stub is spent. */
    site.stub = function & -STUB_SIZE;

    const char *refusal = write_stub(agent, &site, &stub, &patch);
    struct hook *hook =
        refusal ? NULL : find_stub(hooks, agent, tid, function, function + patch.offset);

    if (!refusal && !hook)
        refusal = "there is no room for its stub nearby";
    if (hook && hook->state == HOOK_IS_IDLE) {
        site.stub = hook->header.self;
        write_stub(agent, &site, &stub, &patch);
        hook->function = function;
        hook->header.hook = wanted;
        fill_header(hook, agent, &patch, shortcut);
        memcpy(hook->header.replaced, site.code.bytes + patch.offset, patch.size);
        memcpy(stub.bytes, &hook->header, sizeof(hook->header));
        if (!tracee_read(agent->memory, hook->header.jump_address, present, patch.size) ||
            memcmp(present, hook->header.replaced, patch.size) != 0)
            refusal = "a probe or another tool has changed its code";

        /* Writing the same bytes back shows now whether hooks_apply can write the jump. */
        if (!tracee_write(agent->memory, site.stub, stub.bytes, stub.size) ||
            (!refusal &&
             !tracee_write(agent->memory, hook->header.jump_address, present, patch.size)))
            refusal = "its code cannot be written";
        if (!refusal)
            hook->state = HOOK_IS_PREPARED;
    }
    return refusal;
}

static bool is_in_the_way(const struct hooks *hooks, int tid)
{
    struct tracee_registers registers;

    return tracee_get_registers(tid, &registers) &&
           vec_any(hook, &hooks->all,
                   hook->state == HOOK_IS_PREPARED &&
                       tracee_program_counter(&registers) - hook->header.jump_address - 1 <
                           hook->header.displaced - 1U);
}

bool hooks_apply(struct hooks *hooks, const struct agent *agent,
                 const struct traced_process *process)
{
    if (vec_any(thread, &process->threads,
                (*thread)->is_frozen && is_in_the_way(hooks, (*thread)->tid)))
        return false;
    vec_each (hook, &hooks->all) {
        if (hook->state == HOOK_IS_PREPARED &&
            tracee_write(agent->memory, hook->header.jump_address, hook->header.jump,
                         hook->header.jump_size))
            hook->state = HOOK_IS_APPLIED;
    }
    return true;
}

void hooks_forget(struct hooks *hooks, uint64_t start, uint64_t end)
{
    vec_each (hook, &hooks->all) {
        if (hook->function >= start && hook->function < end)
            hook->state = HOOK_IS_IDLE;
    }
}

void hooks_remove(struct hooks *hooks, const struct agent *agent)
{
    vec_each (hook, &hooks->all) {
        if (hook->state == HOOK_IS_APPLIED)
            remove_jump(agent, &hook->header);
        hook->state = HOOK_IS_IDLE;
    }
}
