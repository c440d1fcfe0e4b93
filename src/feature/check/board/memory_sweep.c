#include "feature/check/board/memory_check.h"

/* Caches one page of a process, so that neighbouring blocks cost one read. */
struct page_reader {
    int memory;
    uint64_t address; /* of `bytes` plus one, or 0 */
    uint8_t bytes[4096];
};

static bool read_bytes(struct page_reader *reader, uint64_t address, void *bytes, size_t size)
{
    for (size_t part; size; size -= part, address += part, bytes = (char *)bytes + part) {
        size_t offset = address % sizeof(reader->bytes);

        if (reader->address != address - offset + 1 &&
            !tracee_read(reader->memory, address - offset, reader->bytes, sizeof(reader->bytes)))
            return false;
        reader->address = address - offset + 1;
        part = MIN(size, sizeof(reader->bytes) - offset);
        memcpy(bytes, reader->bytes + offset, part);
    }
    return true;
}

/* Either half of the first word may be overwritten, so the site is that of the last. */
static bool find_write_to_freed(struct page_reader *reader, const struct checked_block *block,
                                uint32_t *offset)
{
    uint32_t size = (uint32_t)ALIGN_UP(MIN(block->size, LARGEST_FILL), 8);
    uint64_t word = 0;

    read_bytes(reader, block->address + size - 8, &word, sizeof(word));
    if (word != fill_pattern(fill_pattern_site(word), true))
        read_bytes(reader, block->address, &word, sizeof(word));

    uint64_t pattern = fill_pattern(fill_pattern_site(word), true);

    for (*offset = 0; *offset < size && read_bytes(reader, block->address + *offset, &word, 8);
         *offset += 8) {
        if (word != pattern) {
            *offset += (uint32_t)__builtin_ctzll(word ^ pattern) / 8;
            return true;
        }
    }
    return false;
}

static struct damage find_damage(const struct checked_process *checked, struct page_reader *reader,
                                 const struct checked_block *block)
{
    uint32_t before = fence_size(&checked->settings, block->address, block->size, true);
    uint32_t after = fence_size(&checked->settings, block->address, block->size, false);
    uint8_t fence[GUARDED_FENCE_SIZE];
    struct damage damage = {0};

    if (block->is_freed) {
        damage.is_inside = find_write_to_freed(reader, block, &damage.inside);
        return damage;
    }
    if (read_bytes(reader, block->address - before, fence, before)) {
        while (!damage.is_before && damage.before < before)
            damage.is_before = fence[before - ++damage.before] != FENCE_BYTE;
    }
    if (read_bytes(reader, block->address + block->size, fence, after)) {
        while (damage.after < after && fence[damage.after] == FENCE_BYTE)
            damage.after++;
        damage.is_after = damage.after < after;
    }
    return damage;
}

struct damage memory_find_damage(const struct checked_process *checked,
                                 const struct checked_block *block)
{
    struct page_reader reader = {.memory = checked->process->base.agent.memory};

    return find_damage(checked, &reader, block);
}

/* A thread may have stopped in mid-call, so a block counts only if the ledger agrees with it. */
static void sweep_block(struct checked_process *checked, struct page_reader *reader,
                        struct checked_block block)
{
    const struct block *known = live_blocks_find(checked->process->ledger.blocks, block.address);

    if (!known == !block.is_freed)
        return;
    block.size = known ? known->size : block.size;

    struct damage damage = find_damage(checked, reader, &block);

    if (damage.is_before || damage.is_after || damage.is_inside)
        memory_take_report(
            checked,
            &(struct memory_report){known ? PROBLEM_FENCE : PROBLEM_FREED_FILL, .block = block}, 0);
}

static void sweep_fenced_block(struct checked_process *checked, struct page_reader *reader,
                               uint64_t address)
{
    struct block_header header = {0};
    struct checked_block block = {.address = address};

    if (read_bytes(reader, address - FRONT_SIZE, &header, sizeof(header)) &&
        header.checksum == block_header_checksum(&header, address)) {
        block = (struct checked_block){address, header.size,   header.stack,
                                       0,       header.family, header.is_freed};
        read_bytes(reader, address - FENCE_SIZE, &block.freed_stack, sizeof(block.freed_stack));
    }
    sweep_block(checked, reader, block);
}

void memory_sweep(struct checked_process *checked)
{
    AUTO_FREE struct checked_block *guarded = memory_alloc(GUARD_PAGES, sizeof(*guarded));
    struct page_reader reader = {.memory = checked->process->base.agent.memory};
    uint32_t regions[CHECKER_REGIONS] = {0}, starts[CHECKER_REGION_WORDS];

    checker_read(checked, guarded, guarded, GUARD_PAGES * sizeof(*guarded));
    for (size_t i = 0; i < GUARD_PAGES; i++) {
        if (guarded[i].address && !guarded[i].is_freed)
            sweep_block(checked, &reader, guarded[i]);
    }
    checker_read(checked, regions, regions, sizeof(regions));
    for (size_t slot = 0; slot < CHECKER_REGIONS; slot++) {
        uint64_t base = (regions[slot] - 1ULL) << CHECKER_REGION_BITS;

        if (!regions[slot] || !checker_read(checked, starts[slot], starts, sizeof(starts)))
            continue;
        for (size_t i = 0; i < COUNT_OF(starts); i++) {
            for (uint32_t bits = starts[i]; bits; bits &= bits - 1)
                sweep_fenced_block(checked, &reader,
                                   base + 16 * (32 * i + (size_t)__builtin_ctz(bits)));
        }
    }
}
