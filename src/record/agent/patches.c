#include "record/agent/patches.h"

#include "arch/patching.h"
#include "base/intern.h"

#define AREA_MAGIC 0x3168637461706370ULL

/* The stubs follow it, and then the jumps. */
struct area_header {
    uint64_t magic, agent, hash;
    uint32_t stubs_size, jump_count;
};

static void move_threads(const struct agent_process *process, const struct patch_set *set)
{
    struct tracee_registers registers;

    vec_each (thread, &process->traced->threads) {
        if (!(*thread)->is_frozen || !tracee_get_registers((*thread)->tid, &registers))
            continue;

        const struct patch_move *move =
            vec_find(each, &set->moves, each->from == tracee_program_counter(&registers));

        if (move)
            tracee_move((*thread)->tid, &registers, move->to);
    }
}

static void free_set(struct patch_set *set)
{
    buffer_free(&set->stubs);
    vec_free(&set->jumps);
    vec_free(&set->moves);
}

const char *patches_apply(struct agent_process *process, int tid, uint64_t code, uint64_t code_size,
                          patch_writer *write, void *context)
{
    const struct agent *agent = &process->agent;
    const uint64_t reach = agent->arch->hooking->patching->reach;
    AUTO_FREE_WITH(free_set) struct patch_set draft = {0}, set = {0};

    /* The same patches get their old area again, so a thread that is inside finds the same code. */
    write(context, code, &draft);

    const size_t jumps_size = draft.jumps.count * sizeof(struct patch_jump);
    const struct area_header header = {AREA_MAGIC, agent->address,
                                       hash_bytes(draft.stubs.bytes, draft.stubs.size) +
                                           hash_bytes(draft.jumps.items, jumps_size),
                                       (uint32_t)draft.stubs.size, (uint32_t)draft.jumps.count};
    const size_t size = ALIGN_UP(sizeof(header) + header.stubs_size + jumps_size, SYSTEM_PAGE_SIZE);
    struct patch_area *area = vec_find(old, &process->patches, old->hash == header.hash);
    uint64_t address = area ? area->address : 0;

    if (!draft.jumps.count)
        return NULL;
    if (!area && code_size / 2 + size < reach)
        address = hooks_map_near(agent, tid, code + code_size / 2, reach - code_size / 2, size);
    if (!address)
        return "there is no room for its stub nearby";
    area = area ?: vec_push(&process->patches, (struct patch_area){address, header.hash, 0});
    write(context, address + sizeof(header), &set);
    if (!tracee_write(agent->memory, address + sizeof(header), set.stubs.bytes, set.stubs.size) ||
        !tracee_write(agent->memory, address + sizeof(header) + set.stubs.size, set.jumps.items,
                      jumps_size) ||
        !tracee_write(agent->memory, address, &header, sizeof(header)))
        return "its code cannot be written";
    area->code = code;
    move_threads(process, &set);
    for (unsigned order = PATCH_IS_PLAIN; order <= PATCH_IS_SHORT; order++) {
        vec_each (jump, &set.jumps) {
            if (jump->order == order &&
                !tracee_write(agent->memory, jump->address, jump->bytes, jump->size))
                return "its code cannot be written";
        }
    }
    return NULL;
}

static bool is_in_place(int memory, const struct patch_jump *jump)
{
    uint8_t present[sizeof(jump->bytes)];

    return jump->size <= sizeof(present) &&
           tracee_read(memory, jump->address, present, jump->size) &&
           memcmp(present, jump->bytes, jump->size) == 0;
}

static void remove_jumps(const struct agent_process *process, uint64_t address)
{
    const int memory = process->agent.memory;
    AUTO_FREE_WITH(free_set) struct patch_set set = {0};
    struct area_header header;

    if (!tracee_read(memory, address, &header, sizeof(header)) ||
        header.jump_count > LARGEST_MERGED_AREAS / sizeof(struct patch_jump))
        return;
    vec_extend(&set.jumps, header.jump_count);
    tracee_read(memory, address + sizeof(header) + header.stubs_size, set.jumps.items,
                set.jumps.count * sizeof(struct patch_jump));
    vec_each (jump, &set.jumps) {
        if (jump->order == PATCH_IS_ISLAND && is_in_place(memory, jump))
            vec_push(&set.moves,
                     (struct patch_move){jump->address, jump->address + (uint64_t)jump->origin});
    }
    move_threads(process, &set);
    for (int order = PATCH_IS_SHORT; order >= PATCH_IS_PLAIN; order--) {
        vec_each (jump, &set.jumps) {
            if (jump->order == order && is_in_place(memory, jump))
                tracee_write(memory, jump->address, jump->replaced, jump->size);
        }
    }
}

void patches_recover(struct agent_process *process, uint64_t page)
{
    struct area_header header;

    if (!tracee_read(process->agent.memory, page, &header, sizeof(header)) ||
        header.magic != AREA_MAGIC)
        return;
    remove_jumps(process, page);
    if (agent_reuse(&process->agent, header.agent))
        vec_push(&process->patches, (struct patch_area){page, header.hash, 0});
}

void patches_remove(struct agent_process *process)
{
    vec_each (area, &process->patches) {
        if (area->code)
            remove_jumps(process, area->address);
        area->code = 0;
    }
}

void patches_forget(struct agent_process *process, uint64_t start, uint64_t end)
{
    vec_each (area, &process->patches) {
        if (area->code >= start && area->code < end)
            area->code = 0;
    }
}
