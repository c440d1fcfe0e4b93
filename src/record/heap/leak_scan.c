#include "record/heap/leak_scan.h"

#include <sys/mman.h>

#include "base/io/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "kernel/proc/maps.h"
#include "kernel/proc/touched_pages.h"
#include "kernel/ptrace/tracee.h"

#define MAIN_ARENA_SIZE 2200
#define LARGE_BLOCK (256 * KIB)

enum {
    CACHED_SIZE = 4096,
    CACHED_COUNT = 256,
};

enum mark {
    UNREACHED,
    REACHABLE,
    INDIRECT,
    LEAKED,
};

struct marker {
    struct leak_scan *scan;
    struct ledger *ledger;
    struct live_blocks *blocks;
    uint64_t *addresses;   /* of the blocks, sorted */
    uint64_t highest;      /* where the last of them ends */
    VEC(uint32_t) pending; /* blocks that are marked, and have yet to be read */
    enum mark mark;        /* for the blocks that are found now */
    size_t origin;         /* the leaked block from which INDIRECT ones are being found */
    bool is_in_glibc;      /* the words are those of glibc's malloc */
    int pagemap;
    struct maps_entry last_mapping;

    uint64_t cached[CACHED_COUNT];
    uint8_t cache[CACHED_COUNT][CACHED_SIZE];
};

/* How many blocks start at or below the address. */
static size_t count_up_to(const struct marker *marker, uint64_t address)
{
    return lower_bound(i, marker->blocks->count, marker->addresses[i] <= address);
}

static struct block *block_at(const struct marker *marker, size_t index)
{
    return live_blocks_find(marker->blocks, marker->addresses[index]);
}

static void follow(struct marker *marker, uint64_t pointer)
{
    if (pointer < marker->addresses[0] || pointer > marker->highest)
        return;

    size_t index = count_up_to(marker, pointer) - 1, word = marker->scan->word_size;
    struct block *block = block_at(marker, index);
    uint64_t offset = pointer - marker->addresses[index];

    /* glibc points at a free chunk's header, whose first word is the last of the block before. */
    if (offset && (offset >= block->size || (marker->is_in_glibc && offset + word >= block->size &&
                                             pointer % (2 * word) == 0)))
        return;
    if (block->mark == UNREACHED)
        vec_push(&marker->pending, (uint32_t)index);
    if (block->mark == UNREACHED || (block->mark == LEAKED && index != marker->origin))
        block->mark = marker->mark;
}

static const uint8_t *read_page(struct marker *marker, uint64_t page)
{
    size_t slot = page / CACHED_SIZE % CACHED_COUNT;

    if (marker->cached[slot] != page + 1 &&
        !tracee_read(marker->scan->memory, page, marker->cache[slot], CACHED_SIZE))
        memset(marker->cache[slot], 0, CACHED_SIZE);
    marker->cached[slot] = page + 1;
    return marker->cache[slot];
}

static void follow_words(struct marker *marker, uint64_t start, uint64_t end)
{
    const unsigned word_size = marker->scan->word_size;
    const uint64_t arena = marker->scan->main_arena;
    const bool is_in_glibc = marker->is_in_glibc;
    const uint8_t *page = NULL;

    for (uint64_t at = ALIGN_UP(start, word_size); at + word_size <= end; at += word_size) {
        uint64_t word = 0;

        if (!page || at % CACHED_SIZE == 0)
            page = read_page(marker, at - at % CACHED_SIZE);
        memcpy(&word, page + at % CACHED_SIZE, word_size);
        marker->is_in_glibc = is_in_glibc || (arena && at - arena < MAIN_ARENA_SIZE);
        follow(marker, word);
    }
    marker->is_in_glibc = is_in_glibc;
}

static void follow_touched(struct marker *marker, uint64_t start, uint64_t end)
{
    if (start >= end || end - start < LARGE_BLOCK) {
        follow_words(marker, start, end);
        return;
    }
    for (uint64_t run_end; start < end; start = run_end) {
        run_end = touched_pages_next(marker->pagemap, &start, end);
        follow_words(marker, start, run_end);
    }
}

/* A block of a pool, or of `check memory --guard-exactly`, may start at any address. */
static void follow_unaligned(struct marker *marker, uint64_t start, uint64_t end)
{
    const unsigned word_size = marker->scan->word_size;

    for (uint64_t at = start; at + word_size <= MIN(end, start + LARGE_BLOCK); at += word_size) {
        uint64_t word = 0;

        for (unsigned i = 0; i < word_size; i++)
            word |= (uint64_t)read_page(marker, (at + i) & -CACHED_SIZE)[(at + i) % CACHED_SIZE]
                    << 8 * i;
        follow(marker, word);
    }
}

static void follow_pending(struct marker *marker)
{
    marker->is_in_glibc = false;
    while (marker->pending.count) {
        size_t index = marker->pending.items[--marker->pending.count];
        uint64_t start = marker->addresses[index], end = start + block_at(marker, index)->size;

        follow_touched(marker, start, end);
        if (start % marker->scan->word_size)
            follow_unaligned(marker, start, end);
    }
}

/* A block is no root, wherever it lies. */
static void follow_between_blocks(struct marker *marker, uint64_t start, uint64_t end)
{
    for (size_t index = MAX(count_up_to(marker, start), 1) - 1;
         index < marker->blocks->count && marker->addresses[index] < end; index++) {
        follow_touched(marker, start, marker->addresses[index]);
        start = MAX(start, marker->addresses[index] + block_at(marker, index)->size);
    }
    follow_touched(marker, start, end);
}

/* Reading a device's memory could act on the device. */
static bool is_device(const char *path)
{
    return text_starts_with(path, "/dev/") && !text_starts_with(path, "/dev/zero") &&
           !text_starts_with(path, "/dev/shm/") && !text_starts_with(path, "/dev/hugepages/");
}

static void follow_mapping(struct marker *marker, const struct maps_entry *entry)
{
    const struct maps_entry last = marker->last_mapping;
    bool is_break = strcmp(entry->path, "[heap]") == 0;
    uint64_t start = entry->start, end = entry->end, lowest = marker->ledger->lowest_address;

    /* RELRO, which was writable once, comes just before a file's data. */
    if (entry->inode && last.inode == entry->inode && last.end == start &&
        last.protection == PROT_READ)
        start = last.start;
    marker->last_mapping = *entry;
    if (!(entry->protection & PROT_WRITE) || is_device(entry->path) ||
        text_starts_with(entry->path, "/sys/"))
        return;

    /* Below its first block, the break may hold a static program's variables and TLS. */
    if (is_break && !marker->scan->is_cautious && lowest < end)
        end = MAX(lowest, start);
    marker->is_in_glibc = text_starts_with(path_name(entry->path), "libc.so") ||
                          text_starts_with(path_name(entry->path), "libc-");
    vec_each (ignored, &marker->scan->ignored) {
        if (ignored->end > start && ignored->start < end) {
            follow_between_blocks(marker, start, ignored->start);
            start = ignored->end;
        }
    }
    follow_between_blocks(marker, start, end);
    follow_pending(marker);
}

static void mark_all(struct marker *marker)
{
    AUTO_FREE_WITH(maps_close) struct maps_reader maps = {.tid = marker->scan->tid};
    size_t count = marker->blocks->count;

    for (size_t i = 0; i < count; i++) {
        block_at(marker, i)->mark = UNREACHED;
        marker->highest = MAX(marker->highest, marker->addresses[i] + block_at(marker, i)->size);
    }
    marker->mark = REACHABLE;
    vec_each (value, &marker->scan->registers)
        follow(marker, *value);
    follow_pending(marker);
    while (maps_next(&maps))
        follow_mapping(marker, &maps.entry);

    /* Of blocks that point to each other in a circle, one counts as leaked. */
    marker->mark = INDIRECT;
    for (marker->origin = 0; marker->origin < count; marker->origin++) {
        if (block_at(marker, marker->origin)->mark != UNREACHED)
            continue;
        block_at(marker, marker->origin)->mark = LEAKED;
        vec_push(&marker->pending, (uint32_t)marker->origin);
        follow_pending(marker);
    }
}

static void scan_blocks(struct leak_scan *scan, struct ledger *ledger, struct live_blocks *blocks)
{
    AUTO_FREE struct marker *marker = memory_alloc(1, sizeof(*marker));

    marker->scan = scan;
    marker->ledger = ledger;
    marker->blocks = blocks;
    marker->addresses = live_blocks_sorted(blocks);
    marker->pagemap = touched_pages_open(scan->tid);
    mark_all(marker);
    for (size_t i = 0; i < blocks->count; i++) {
        const struct block *block = block_at(marker, i);

        if (block->mark != REACHABLE)
            ledger_count_block(ledger, block,
                               block->mark == LEAKED ? SITE_LEAKED_BYTES : SITE_INDIRECT_BYTES);
    }
    file_close_at(&marker->pagemap);
    vec_free(&marker->pending);
    free(marker->addresses);
}

DEFINE_ORDER(compare_ranges, struct address_range, start, SMALLEST_FIRST)

void leak_scan_run(struct leak_scan *scan, struct ledger *ledger)
{
    vec_each (site, &ledger->sites) {
        for (int field = SITE_LEAKED_BYTES; field <= SITE_INDIRECT_BLOCKS; field++)
            site->values[field] = 0;
    }
    vec_each (range, &ledger->mapped) {
        if (!range->site && !scan->is_cautious)
            vec_push(&scan->ignored, (struct address_range){range->start, range->end});
    }
    vec_sort(&scan->ignored, compare_ranges);
    for (size_t i = 0; i < ALLOCATOR_LIMIT; i++) {
        if (ledger->blocks[i].count)
            scan_blocks(scan, ledger, &ledger->blocks[i]);
    }
    vec_free(&scan->registers);
    vec_free(&scan->ignored);
}
