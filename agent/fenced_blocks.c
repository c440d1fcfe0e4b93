/* Blocks without a guard page. They lie between fences, and wait in quarantine once freed. */
#include "agent/checker.h"

enum {
    REGION_PROBES = 64,
    BIT_MASK = (1 << CHECKER_REGION_BITS) / 16 - 1,
    LOOK_BACK_WORDS = LARGEST_FILL / 16 / 32,
    LARGEST_SMALL_SIZE = 512,
};

static uint32_t *starts_of(word address, bool adds)
{
    uint32_t key = (uint32_t)(address >> CHECKER_REGION_BITS) + 1;

    for (uint32_t i = 0; i < REGION_PROBES; i++) {
        uint32_t slot = (slot_of(key, CHECKER_REGIONS) + i) % CHECKER_REGIONS;
        uint32_t *region = &checker()->regions[slot];

        if (!LOAD(*region) && (!adds || !CLAIM(*region, key)) && !LOAD(*region))
            return 0;
        if (LOAD(*region) == key)
            return checker()->starts[slot];
    }
    return 0;
}

static uint32_t bit_of(word address)
{
    return address / 16 & BIT_MASK;
}

static struct block_header *header_of(word address)
{
    return (struct block_header *)(address - FRONT_SIZE);
}

static bool has_header(word address)
{
    return header_of(address)->checksum == block_header_checksum(header_of(address), address);
}

void fenced_allocate(struct checked_block *block, word alignment)
{
    alignment = alignment < 16 ? 16 : alignment;

    word real =
        call_real(SHORTCUT_MALLOC, FRONT_SIZE + alignment - 8 + (word)block->size + FENCE_SIZE);
    word address = (real + FRONT_SIZE + alignment - 1) & -alignment;
    uint32_t *starts = real ? starts_of(address, true) : 0;
    struct block_header header = {block->stack,
                                  (uint32_t)block->size,
                                  (uint32_t)(address - real) / 8,
                                  block->family,
                                  false,
                                  0};

    if (!starts) {
        call_real(SHORTCUT_FREE, real);
        return;
    }
    header.checksum = block_header_checksum(&header, address);
    *header_of(address) = header;
    __atomic_fetch_or(&starts[bit_of(address) / 32], 1U << bit_of(address) % 32, __ATOMIC_RELEASE);
    block->address = address;
}

bool fenced_owns(word address)
{
    const uint32_t *starts = starts_of(address, false);

    return starts && address % 16 == 0 &&
           LOAD(starts[bit_of(address) / 32]) >> bit_of(address) % 32 & 1;
}

/* The last block that starts at or before the address, within its region; or 0. */
static word find_start(word address)
{
    const uint32_t *starts = starts_of(address, false);
    uint32_t index = bit_of(address) / 32, mask = UINT32_MAX >> (31 - bit_of(address) % 32);

    for (int i = 0; starts && i <= LOOK_BACK_WORDS && index != UINT32_MAX; i++, index--) {
        uint32_t bits = LOAD(starts[index]) & mask;

        if (bits)
            return (address & -(word)(1 << CHECKER_REGION_BITS)) +
                   16 * (32 * index + 31 - (uint32_t)__builtin_clz(bits));
        mask = UINT32_MAX;
    }
    return 0;
}

bool fenced_find(word address, bool is_near, struct checked_block *block)
{
    word start = is_near ? find_start(address + FENCE_SIZE) : fenced_owns(address) ? address : 0;

    if (!start)
        return false;

    /* A copy, since another thread may be freeing a block that is merely near. */
    struct block_header header = *header_of(start);

    *block = (struct checked_block){start,         header.size,
                                    header.stack,  *(uint64_t *)(start - FENCE_SIZE),
                                    header.family, header.is_freed};
    return header.checksum == block_header_checksum(&header, start) &&
           address < start + header.size + FENCE_SIZE;
}

/* A block whose header is overwritten stays, since its real block is unknown. */
void fenced_release(word address)
{
    if (!has_header(address))
        return;
    __atomic_fetch_and(&starts_of(address, false)[bit_of(address) / 32],
                       ~(1U << bit_of(address) % 32), __ATOMIC_RELEASE);
    call_real(SHORTCUT_FREE, address - 8 * header_of(address)->front);
}

/* Each block holds one pattern throughout, so the first word need only be a valid one. */
static void leave_quarantine(const struct call *call, word address)
{
    struct memory_report report;

    if (!fenced_find(address, false, &report.block))
        return;

    const uint64_t *words = (const uint64_t *)address;
    uint64_t pattern = fill_pattern(fill_pattern_site(words[0]), true), differences = 0;

    for (word i = 0; i < ((word)report.block.size + 7) / 8; i++)
        differences |= words[i] ^ pattern;
    if (differences) {
        report.problem = PROBLEM_FREED_FILL;
        report_problem(call, &report);
    }
    fenced_release(address);
}

void fenced_quarantine(const struct call *call, const struct checked_block *block)
{
    word address = (word)block->address;
    struct block_header *header = header_of(address);

    if (block->size > LARGEST_FILL) {
        fenced_release(address);
        return;
    }
    *(uint64_t *)(address - FENCE_SIZE) = block->freed_stack;
    fill_words(address, (word)block->size, fill_pattern(site_index(0, block->stack), true));
    __atomic_signal_fence(__ATOMIC_SEQ_CST); /* perch may stop the thread here, and look */
    header->is_freed = true;
    header->checksum = block_header_checksum(header, address);

    uint32_t slot = block->size <= LARGEST_SMALL_SIZE
                        ? ADD(checker()->small_frees, 1) % SMALL_QUARANTINE
                        : ADD(checker()->large_frees, 1) % LARGE_QUARANTINE + SMALL_QUARANTINE;
    word oldest =
        __atomic_exchange_n((word *)&checker()->quarantine[slot], address, __ATOMIC_ACQ_REL);

    if (oldest)
        leave_quarantine(call, oldest);
}
