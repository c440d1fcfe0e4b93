/*
 * Reads a module's code, to find out which bytes a patch may replace. A target that is marked in
 * error only costs room. One that is missed would crash the program, so a doubtful one is marked.
 */
#include "arch/frames.h"
#include "feature/calls/board/code_map.h"

#define FROM_DATA UINT32_MAX
#define FROM_CODE_SEGMENT (UINT32_MAX - 1)

enum {
    LANDING_PADS_SIZE = 8,
    LONGEST_INNER_JUMP = 4096, /* in a function of unknown size */
    SUM_MEMORY = 3,            /* instructions between the ADD and the jump of a switch */
};

/* An address that a function computes. */
struct reference {
    uint32_t function; /* its start; or FROM_DATA or FROM_CODE_SEGMENT for a stored address */
    uint64_t address;
};

struct scan {
    struct code_map *map;
    VEC(uint32_t) ends; /* of the instructions after which control never goes on */
    VEC(struct reference) references;
    address_vec found;
};

/* The reading of one function. */
struct sweep {
    struct code_range *range;
    size_t limit, furthest; /* where it must end, and the last place that it jumps to */
    unsigned conditional_left, sum_age;
    uint8_t sum_register;
    bool changes_stacks;
};

void code_map_mark_possible_target(const struct code_map *map, uint64_t offset)
{
    if (offset < map->code.size && (map->marks[offset] & (MARK_START | MARK_JOINED)) == MARK_START)
        map->marks[offset] |= MARK_TARGET;
}

static void mark_data(struct scan *scan, struct sweep *sweep, size_t offset)
{
    const struct code_map *map = scan->map;
    const struct code function = {map->code.bytes, sweep->limit};
    struct inline_data data;

    scan->found.count = 0;
    data = map->ops->find_data(&function, offset, map->address + sweep->range->mode, &scan->found);
    code_map_mark(map, data.offset, data.size, MARK_FIXED);
    vec_each (target, &scan->found) {
        code_map_mark(map, *target, 1, MARK_TARGET);
        sweep->furthest = MAX(sweep->furthest, (size_t)*target);
    }
}

static void add_branch(struct code_map *map, struct sweep *sweep, size_t offset,
                       const struct scanned_instruction *scanned)
{
    const struct probed_instruction *plain = &scanned->plain;
    struct code_range *range = sweep->range;
    const bool is_direct = plain->flow == FLOW_JUMP || plain->distance;
    const size_t target = offset + (size_t)plain->distance, word = map->binary->arch->word_size;
    bool is_inner = target - range->start < sweep->limit - range->start &&
                    (range->size || plain->is_conditional || plain->distance < LONGEST_INNER_JUMP);
    bool is_kept = !(map->marks[offset] & MARK_START);

    if (is_direct)
        code_map_mark(map, target, 1, MARK_TARGET);
    if (plain->flow == FLOW_JUMP && is_inner) {
        sweep->furthest = MAX(sweep->furthest, target);
        is_kept &= target - range->start <= LANDING_PADS_SIZE || map->discovers;
    } else if (plain->flow == FLOW_INDIRECT) {
        is_kept &= !plain->is_switch && !sweep->changes_stacks &&
                   (sweep->sum_age > SUM_MEMORY || plain->jump_register != sweep->sum_register);
        range->has_indirect_jump = true;
        range->has_table_switch |= plain->table;
        sweep->changes_stacks = false;
    }
    if (is_kept)
        vec_push(
            &map->branches,
            (struct code_branch){
                (uint32_t)offset,
                is_direct && target < map->code.size ? (uint32_t)target : UINT32_MAX,
                (uint8_t)plain->flow, plain->size, plain->is_conditional || sweep->conditional_left,
                plain->moves_stack_freely ? UINT8_MAX : (uint8_t)((size_t)plain->popped / word),
                (uint8_t)(range->mode ^ scanned->changes_mode)});
}

/* Returns whether control may go on to the next instruction. */
static bool scan_instruction(struct scan *scan, struct sweep *sweep, size_t offset,
                             const struct scanned_instruction *scanned)
{
    struct code_map *map = scan->map;
    const struct probed_instruction *plain = &scanned->plain;
    const size_t end = offset + plain->size;
    const bool goes_on =
        plain->flow <= FLOW_CALL || plain->is_conditional || sweep->conditional_left;

    if (plain->flow != FLOW_NEXT && plain->flow != FLOW_STOP)
        add_branch(map, sweep, offset, scanned);
    if (map->ops->find_data)
        mark_data(scan, sweep, offset);
    if (scanned->is_system_call || scanned->is_landing_pad)
        code_map_mark(map, offset, plain->size, MARK_FIXED);
    if (plain->flow == FLOW_CALL)
        map->marks[end] |= MARK_TARGET;
    if (!goes_on && !scanned->is_padding)
        vec_push(&scan->ends, (uint32_t)end);
    map->marks[offset] |= MARK_START | (sweep->conditional_left ? MARK_JOINED : 0);
    sweep->conditional_left =
        sweep->conditional_left ? sweep->conditional_left - 1 : scanned->conditional_after;
    sweep->changes_stacks |= scanned->changes_stacks;
    sweep->sum_age = plain->sum_register == NO_REGISTER ? sweep->sum_age + 1 : 0;
    sweep->sum_register = sweep->sum_age ? sweep->sum_register : plain->sum_register;
    return goes_on;
}

/* Unwinders know the code that returns from a signal handler by its bytes. */
static bool returns_from_signals(const struct code_map *map, size_t offset)
{
    for (const struct landmark *mark = map->binary->arch->frames->landmarks; mark->kind; mark++) {
        if (mark->kind == LANDMARK_SIGNAL_RETURN && mark->size <= map->code.size - offset &&
            memcmp(map->code.bytes + offset, mark->bytes, mark->size) == 0)
            return true;
    }
    return false;
}

/* A function of unknown size ends where neither a branch nor the last instruction leads on. */
static void sweep_range(struct scan *scan, struct code_range *range, size_t limit)
{
    struct code_map *map = scan->map;
    struct sweep sweep = {range, range->size ? range->start + range->size : limit,
                          .sum_age = SUM_MEMORY + 1};
    size_t offset = range->start;

    for (bool goes_on = true;
         offset < sweep.limit && (range->size || goes_on || offset <= sweep.furthest);) {
        if ((map->marks[offset] & (MARK_FIXED | MARK_START)) == MARK_FIXED) {
            if (goes_on)
                vec_push(&scan->ends, (uint32_t)offset);
            goes_on = false;
            offset += range->mode ? 2 : map->binary->arch->probing->alignment;
            continue;
        }

        struct scanned_instruction scanned = code_map_decode(map, offset, range->mode);

        if (!scanned.plain.size || offset + scanned.plain.size > sweep.limit) {
            range->refusal = range->refusal ?: "its code cannot be decoded";
            range->size = range->size ?: (uint32_t)(offset - range->start);
            break;
        }
        range->is_part |= offset - range->start < 2 && returns_from_signals(map, offset);
        goes_on =
            scan_instruction(scan, &sweep, offset, &scanned) && (goes_on || !scanned.is_padding);
        if (range->is_part && returns_from_signals(map, offset))
            code_map_mark(map, offset, scanned.plain.size, MARK_FIXED);
        offset += scanned.plain.size;
    }
    range->size = range->size ?: (uint32_t)(offset - range->start);
    range->is_decoded = true;
    map->marks[range->start] |= MARK_TARGET;
    if (range->refusal)
        code_map_mark(map, range->start, range->size, MARK_FIXED);
    scan->found.count = 0;
    map->binary->arch->binaries->find_computed_addresses(
        &(struct code){map->code.bytes + range->start, map->code.size - range->start}, range->size,
        map->address + range->start + range->mode, &scan->found);
    vec_each (address, &scan->found)
        vec_push(&scan->references, (struct reference){range->start, *address});
}

static void sweep_new_ranges(struct scan *scan)
{
    struct code_map *map = scan->map;
    struct carried_symbol row;

    vec_each (range, &map->ranges) {
        size_t limit = range == vec_last(&map->ranges) ? map->code.size : range[1].start;

        /* A row of .ARM.exidx covers the landing pads too. */
        if (!range->size && map->binary->arch->binaries->has_exidx &&
            unwind_ranges_find(&map->unwind, map->address + range->start, &row))
            range->size =
                (uint32_t)(MIN(limit, row.start + row.size - map->address) - range->start);
        if (!range->is_decoded)
            sweep_range(scan, range, limit);
    }
}

/* Pointers in data, in relocations and in literal pools. */
static void collect_pointers(struct scan *scan)
{
    const struct code_map *map = scan->map;
    const size_t size = map->binary->arch->word_size;

    vec_each (segment, &map->binary->segments) {
        struct code bytes = elf_image_code_at(map->binary, ALIGN_UP(segment->address, size));

        for (size_t i = 0; i + size <= bytes.size; i += size) {
            uint64_t word = code_u32(&bytes, i);

            if (word - map->address < map->code.size && (size == 4 || !code_u32(&bytes, i + 4)))
                vec_push(
                    &scan->references,
                    (struct reference){segment->is_code ? FROM_CODE_SEGMENT : FROM_DATA, word});
        }
    }
}

/* Whether other code, a literal or padding ends just here, and does not run on. */
static bool follows_code(const struct scan *scan, const struct map *ends, size_t offset)
{
    const uint8_t *marks = scan->map->marks;

    return offset >= 4 && !(marks[offset] & (MARK_FIXED | MARK_TARGET)) &&
           (map_find(ends, offset) ||
            (marks[offset - 1] & MARK_FIXED && !(marks[offset - 2] & MARK_START)) ||
            (map_find(ends, offset - 2) && code_map_decode(scan->map, offset - 2, 1).is_padding));
}

/*
 * An odd pointer is to Thumb code. An even one may be to anything, and the ELF tables among the
 * code have even addresses of Thumb code, so it takes more proof.
 */
static bool points_at_function(struct scan *scan, const struct map *ends,
                               const struct elf_section *text, const struct reference *pointer)
{
    struct code_map *map = scan->map;
    const struct frame_ops *frames = map->binary->arch->frames;
    const bool is_odd = pointer->address & 1;
    const uint64_t start = pointer->address - is_odd, offset = start - map->address;
    const size_t text_offset = (size_t)(text->header.sh_addr - map->address) & ~(size_t)3;
    struct carried_symbol row;

    if (!frames->infer_mode || start - text->header.sh_addr >= text->size ||
        offset >= map->code.size || text_offset > offset ||
        (!is_odd && pointer->function == FROM_CODE_SEGMENT))
        return false;

    /* The PLT before it is ARM code, and would sway the guess. */
    const struct code code = {map->code.bytes + text_offset, map->code.size - text_offset};

    return ((unwind_ranges_find(&map->unwind, start, &row) && row.start == start) ||
            start == text->header.sh_addr ||
            (is_odd && follows_code(scan, ends, (size_t)offset))) &&
           frames->infer_mode(&code, (size_t)offset - text_offset) == is_odd;
}

/* Returns whether the code that has been read leads to any further function. */
static bool discover(struct scan *scan)
{
    struct code_map *map = scan->map;
    AUTO_FREE_WITH(map_free) struct map ends = {0};
    struct elf_section text = {0};

    elf_image_section(map->binary, ".text", &text);
    scan->found.count = 0;
    vec_each (end, &scan->ends)
        map_put(&ends, *end);
    vec_each (branch, &map->branches) {
        uint64_t address = map->address + branch->target;

        if (branch->target != UINT32_MAX && !code_map_range_from(map, branch->target) &&
            (branch->flow == FLOW_CALL ? !(map->marks[branch->target] & MARK_START) ||
                                             map->binary->arch->binaries->has_exidx
                                       : !code_map_range_at(map, branch->target)) &&
            !(map->marks[branch->target] & MARK_FIXED &&
              !(map->marks[branch->target] & MARK_START)) &&
            address - text.header.sh_addr < text.size)
            vec_push(&scan->found, branch->target + branch->mode);
    }
    vec_each (reference, &scan->references) {
        if (!code_map_range_from(map, (reference->address & ~1ULL) - map->address) &&
            points_at_function(scan, &ends, &text, reference))
            vec_push(&scan->found, reference->address - map->address);
    }

    size_t known = map->ranges.count;
    uint64_t mode_bits = map->binary->arch->mode_bits;

    vec_each (start, &scan->found)
        vec_push(&map->ranges, (struct code_range){.start = (uint32_t)(*start & ~mode_bits),
                                                   .mode = (uint8_t)(*start & mode_bits),
                                                   .is_chosen = true});
    code_map_sort(map);
    map->discovered += map->ranges.count - known;
    return map->ranges.count > known;
}

/* A table of 32-bit distances from `base`. It ends at the first that leads to no instruction. */
static void mark_table(const struct code_map *map, uint64_t table, uint64_t end, uint64_t base)
{
    struct cursor entries = elf_image_cursor_at(map->binary, table);

    for (; table < end && entries.left >= 4; table += 4) {
        uint64_t target = base + (uint64_t)(int64_t)(int32_t)cursor_u32(&entries) - map->address;

        if (target >= map->code.size || !(map->marks[target] & MARK_START))
            return;
        code_map_mark_possible_target(map, target);
    }
}

DEFINE_ORDER(by_address, struct reference, address, SMALLEST_FIRST)

static void mark_references(struct scan *scan)
{
    const struct code_map *map = scan->map;
    AUTO_FREE VEC(struct reference) labels = {0};

    vec_sort(&scan->references, by_address);
    vec_each (reference, &scan->references) {
        uint64_t offset = (reference->address & ~map->binary->arch->mode_bits) - map->address;
        struct code_range *range = code_map_range_at(map, offset);

        code_map_mark_possible_target(map, offset);
        if (range && range->start == offset)
            range->is_referenced = true;
        else if (range && reference->function == FROM_DATA)
            range->labels += map->marks[offset] & MARK_START;
        else if (range && reference->function == range->start)
            vec_push(&labels, *reference);
    }

    /* Where a jump takes several instructions' room, the targets of switches matter. */
    vec_each (reference, &scan->references) {
        const struct code_range *user = code_map_range_from(map, reference->function);
        const struct reference *next = reference;

        if (!user || !user->has_indirect_jump || !map->ops->short_reach[user->mode])
            continue;
        while (next < vec_last(&scan->references) && next->address == reference->address)
            next++;

        uint64_t end = next->address > reference->address ? next->address : UINT64_MAX;

        mark_table(map, reference->address, end, reference->address);
        vec_each (label, &labels) {
            if (label->function == reference->function)
                mark_table(map, reference->address, end,
                           label->address & ~map->binary->arch->mode_bits);
        }
    }
}

/* GCC makes no conditional tail calls, so a range that only such jumps reach is a cold part. */
static void find_parts(struct code_map *map)
{
    vec_each (branch, &map->branches) {
        struct code_range *callee = code_map_range_from(map, branch->target);

        if (callee && branch->flow == FLOW_CALL)
            callee->is_referenced = true;
    }
    vec_each (branch, &map->branches) {
        struct code_range *from = code_map_range_at(map, branch->offset);
        struct code_range *to = code_map_range_at(map, branch->target);

        if (branch->flow != FLOW_JUMP || !from || !to || from == to)
            continue;
        to->is_part |= !to->is_named && !to->is_referenced &&
                       !map->binary->arch->binaries->has_exidx &&
                       (branch->is_conditional || branch->target != to->start);
        to->parent = from->start;
    }
}

/* Padding between functions ends at a round address, even if the next function is unknown. */
static void mark_padding(const struct code_map *map, size_t offset)
{
    const struct code_range *range = code_map_range_at(map, offset - 1);
    size_t limit = range ? ALIGN_UP(range->start + range->size, map->ops->function_alignment) : 0;

    for (limit = MIN(limit, map->code.size);
         offset < limit && !(map->marks[offset] & MARK_TARGET);) {
        if ((map->marks[offset] & (MARK_FIXED | MARK_START)) == MARK_FIXED) {
            offset++;
            continue;
        }

        struct scanned_instruction scanned = code_map_decode(map, offset, range->mode);

        if (!scanned.is_padding || !scanned.plain.size || offset + scanned.plain.size > limit) {
            map->marks[offset] |= MARK_TARGET | MARK_PRESUMED;
            return;
        }
        map->marks[offset] &= (uint8_t)~MARK_START;
        code_map_mark(map, offset, scanned.plain.size, MARK_DEAD);
        offset += scanned.plain.size;
    }
}

void code_scan_run(struct code_map *map)
{
    struct scan scan = {.map = map};

    collect_pointers(&scan);
    do
        sweep_new_ranges(&scan);
    while (map->discovers && discover(&scan));
    mark_references(&scan);
    find_parts(map);
    vec_each (end, &scan.ends)
        mark_padding(map, *end);
    vec_free(&scan.ends);
    vec_free(&scan.references);
    vec_free(&scan.found);
}
