#include "record/heap/ledger.h"

#include <math.h>

#include "base/memory.h"

#define LARGEST_SIZE ((1ULL << 42) - 1)

uint32_t ledger_add_site(struct ledger *ledger, uint32_t index)
{
    vec_push(&ledger->sites,
             (struct ledger_site){.peak_number = ledger->peak_number, .index = index});
    return (uint32_t)ledger->sites.count;
}

/* How many blocks of that size one sampled block stands for. */
static double weight_of(const struct ledger *ledger, uint64_t size)
{
    return ledger->sample_interval
               ? -1 / expm1(-(double)(size ?: 1) / (double)ledger->sample_interval)
               : 1;
}

/* A site that has not changed since the latest peak still holds what it held then. */
void ledger_settle_peak(const struct ledger *ledger, struct ledger_site *site)
{
    if (site->peak_number == ledger->peak_number)
        return;
    site->peak_number = ledger->peak_number;
    site->values[SITE_PEAK_BYTES] = site->values[SITE_LIVE_BYTES];
    site->values[SITE_PEAK_BLOCKS] = site->values[SITE_LIVE_BLOCKS];
}

static double *change_live(struct ledger *ledger, uint32_t number, uint64_t size, double blocks)
{
    struct ledger_site *site = &ledger->sites.items[number - 1];

    ledger_settle_peak(ledger, site);
    site->values[SITE_LIVE_BYTES] += blocks * (double)size;
    site->values[SITE_LIVE_BLOCKS] += blocks;
    ledger->live_bytes += blocks * (double)size;
    if (ledger->live_bytes > ledger->peak_bytes) {
        ledger->peak_bytes = ledger->live_bytes;
        ledger->peak_number++;
    }
    return site->values;
}

void ledger_count_block(struct ledger *ledger, const struct block *block,
                        enum heap_site_field bytes_field)
{
    double *values = ledger->sites.items[block->site - 1].values,
           weight = weight_of(ledger, block->size);

    values[bytes_field] += weight * (double)block->size;
    values[bytes_field + 1] += weight;
}

/* A block that is not known was allocated before perch came, or was not sampled. */
static struct block release(struct ledger *ledger, struct live_blocks *blocks, uint64_t address)
{
    struct block *found = live_blocks_find(blocks, address), block = {0};

    if (found) {
        block = *found;
        live_blocks_remove(blocks, found);
        change_live(ledger, block.site, block.size, -weight_of(ledger, block.size));
    }
    return block;
}

static double *hold(struct ledger *ledger, struct live_blocks *blocks, uint64_t address,
                    uint64_t size, uint32_t site)
{
    struct block replaced = live_blocks_add(blocks, address, size, site);

    /* A pool may be reset without a free for each block. */
    if (replaced.site)
        change_live(ledger, replaced.site, replaced.size, -weight_of(ledger, replaced.size));
    return change_live(ledger, site, size, weight_of(ledger, size));
}

static void take_allocation(struct ledger *ledger, const struct agent_event *event, uint32_t site)
{
    uint64_t size = MIN(event->size, LARGEST_SIZE);
    double *values = hold(ledger, &ledger->blocks[event->allocator], event->address, size, site);
    double weight = weight_of(ledger, size);

    values[SITE_ALLOCATIONS] += weight;
    values[SITE_ALLOCATED_BYTES] += weight * (double)size;
    ledger->last_address = event->address;
    ledger->lowest_address = MIN(ledger->lowest_address - 1, event->address - 1) + 1;
}

/* With sampling, the allocations between two samples are unknown, and so is what is temporary. */
static void take_free(struct ledger *ledger, const struct agent_event *event)
{
    struct block block = release(ledger, &ledger->blocks[event->allocator], event->address);

    if (block.site && event->address == ledger->last_address && !ledger->sample_interval)
        ledger->sites.items[block.site - 1].values[SITE_TEMPORARY]++;
    if (event->type == EVENT_RESIZE) {
        map_put(&ledger->resized, map_pair(event->thread, 0))->number = block.size;
        map_put(&ledger->resized, map_pair(event->thread, 1))->number = block.site;
    }
    ledger->last_address = 0;
}

static void take_failed_resize(struct ledger *ledger, const struct agent_event *event)
{
    uint64_t size = map_put(&ledger->resized, map_pair(event->thread, 0))->number;
    uint64_t site = map_put(&ledger->resized, map_pair(event->thread, 1))->number;

    if (site)
        hold(ledger, &ledger->blocks[event->allocator], event->address, size, (uint32_t)site);
}

static void count_mapped(struct ledger *ledger, uint32_t site, double bytes)
{
    if (!site)
        return;
    ledger->sites.items[site - 1].values[SITE_MAPPED_BYTES] += bytes;
    ledger->mapped_bytes += bytes;
}

/* The index of the first range that ends after `address`. */
static size_t find_range(const struct ledger *ledger, uint64_t address)
{
    return lower_bound(i, ledger->mapped.count, ledger->mapped.items[i].end <= address);
}

static void insert_range(struct ledger *ledger, struct mapped_range range)
{
    size_t index = find_range(ledger, range.start);

    if (range.start >= range.end)
        return;
    vec_push(&ledger->mapped, range);
    memmove(ledger->mapped.items + index + 1, ledger->mapped.items + index,
            (ledger->mapped.count - index - 1) * sizeof(range));
    ledger->mapped.items[index] = range;
    count_mapped(ledger, range.site, (double)(range.end - range.start));
}

static void unmap(struct ledger *ledger, uint64_t start, uint64_t end)
{
    for (size_t index; start < end && (index = find_range(ledger, start)) < ledger->mapped.count;) {
        struct mapped_range old = ledger->mapped.items[index];

        if (old.start >= end)
            return;
        vec_remove(&ledger->mapped, index);
        count_mapped(ledger, old.site, -(double)(old.end - old.start));
        insert_range(ledger, (struct mapped_range){old.start, start, old.site});
        insert_range(ledger, (struct mapped_range){end, old.end, old.site});
    }
}

static void take_mapping(struct ledger *ledger, const struct agent_event *event, uint32_t site)
{
    uint64_t end = event->address + ALIGN_UP(MIN(event->size, LARGEST_SIZE), SYSTEM_PAGE_SIZE);
    bool is_mapped = event->type == EVENT_MAP;

    /* A range keeps its site through mremap. A file's is not tracked, before or after. */
    if (event->type == EVENT_REMAP) {
        size_t index = find_range(ledger, event->address);

        if (index < ledger->mapped.count && ledger->mapped.items[index].start <= event->address)
            map_put(&ledger->remapped, event->thread)->number = ledger->mapped.items[index].site;
        else
            map_remove(&ledger->remapped, event->thread);
    } else if (event->type == EVENT_REMAPPED) {
        const struct map_entry *old = map_find(&ledger->remapped, event->thread);

        is_mapped = old;
        site = old ? (uint32_t)old->number : 0;
    }
    unmap(ledger, event->address, end);
    if (is_mapped)
        insert_range(ledger, (struct mapped_range){event->address, end, site});
}

void ledger_take(struct ledger *ledger, const struct agent_event *event, uint32_t site)
{
    if (event->allocator >= ALLOCATOR_LIMIT)
        return;
    if (event->type == EVENT_ALLOCATE && site)
        take_allocation(ledger, event, site);
    else if (event->type == EVENT_FREE || event->type == EVENT_RESIZE)
        take_free(ledger, event);
    else if (event->type == EVENT_RESIZE_FAILED)
        take_failed_resize(ledger, event);
    else if (event->type >= EVENT_MAP && event->type <= EVENT_REMAPPED)
        take_mapping(ledger, event, site);
}

const struct block *ledger_block_holding(struct ledger *ledger, uint64_t address, uint64_t *start)
{
    AUTO_FREE uint64_t *starts = live_blocks_sorted(ledger->blocks);
    size_t index = lower_bound(i, ledger->blocks->count, starts[i] <= address);
    const struct block *block =
        index ? live_blocks_find(ledger->blocks, *start = starts[index - 1]) : NULL;

    return block && address - *start < MAX(block->size, 1) ? block : NULL;
}

void ledger_zero_live_figures(struct ledger *ledger)
{
    vec_each (site, &ledger->sites) {
        ledger_settle_peak(ledger, site);
        site->values[SITE_LIVE_BYTES] = site->values[SITE_LIVE_BLOCKS] = 0;
        for (int field = SITE_MAPPED_BYTES; field < SITE_PROCESS; field++)
            site->values[field] = 0;
    }
    ledger->live_bytes = ledger->mapped_bytes = 0;
}

void ledger_free(struct ledger *ledger)
{
    for (size_t i = 0; i < ALLOCATOR_LIMIT; i++)
        live_blocks_free(&ledger->blocks[i]);
    vec_free(&ledger->sites);
    vec_free(&ledger->mapped);
    map_free(&ledger->resized);
    map_free(&ledger->remapped);
}
