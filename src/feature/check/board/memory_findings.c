#include <inttypes.h>

#include "feature/check/board/memory_check.h"
#include "view/phrases.h"

enum {
    SEEN_BY_CALL = 16, /* shifts a kind's bit in `reported`: a call's arguments have shown it */
};

static struct number_text bytes(uint64_t count)
{
    return format_counted(count, "byte");
}

static struct number_text place_in(const struct checked_block *block, int64_t offset)
{
    return format_short("offset %" PRId64 " of a %sblock of %s", offset,
                        block->is_freed ? "freed " : "", bytes(block->size).text);
}

/* 0 for a stack from before a fork or an attachment. */
static uint32_t known_site(const struct checked_process *checked, uint64_t stack)
{
    const struct map_entry *known = map_find(&checked->process->sites_by_key, stack);

    return known ? (uint32_t)known->number : 0;
}

static uint32_t allocation_of(const struct checked_process *checked,
                              const struct checked_block *block)
{
    const struct block *live =
        block->is_freed ? NULL : live_blocks_find(checked->process->ledger.blocks, block->address);

    return live ? live->site : known_site(checked, block->stack);
}

/* Frees `summary`. */
static void add(struct checked_process *checked, struct new_finding finding,
                const struct checked_block *block, char *summary)
{
    struct finding_stack *stack = finding.stacks + (finding.stacks[0].role != NULL);

    *stack++ = (struct finding_stack){"allocation", allocation_of(checked, block)};
    if (block->is_freed)
        *stack = (struct finding_stack){finding.kind == FINDING_DOUBLE_FREE ? "first free" : "free",
                                        known_site(checked, block->freed_stack)};
    finding.summary = summary;
    findings_add(checked->check->findings, checked->process, &finding);
    free(summary);
}

static struct new_finding seen_at(enum finding_kind kind, const char *role, uint32_t site)
{
    return (struct new_finding){kind, .stacks = {{role, site}}};
}

/*
 * One error may show in a call's arguments, then at a guard page, and last in a fence. True unless
 * the address has one of the `earlier` bits in `reported`. Adds the bits of `now`.
 */
static bool is_news(struct checked_process *checked, uint64_t address, uint64_t earlier,
                    uint64_t now)
{
    struct map_entry *entry = map_put(&checked->reported, address);
    bool is_known = entry->number & earlier;

    entry->number |= now;
    return !is_known;
}

/* `size` is 0 for a fault, which does not tell it. */
static void add_access(struct checked_process *checked, const char *what, uint64_t start,
                       uint64_t size, const struct checked_block *block, uint32_t site)
{
    enum finding_kind kind = block->is_freed          ? FINDING_USE_AFTER_FREE
                             : start < block->address ? FINDING_UNDERRUN
                                                      : FINDING_OVERRUN;
    uint64_t by_call = 1ULL << (SEEN_BY_CALL + kind);

    if (is_news(checked, block->address, size ? 0 : by_call, 1ULL << kind | (size ? by_call : 0)))
        add(checked, seen_at(kind, "access", site), block,
            string_format("%s%s at %s", what, size ? bytes(size).text : "",
                          place_in(block, (int64_t)(start - block->address)).text));
}

static void add_stray_write(struct checked_process *checked, enum finding_kind kind, int64_t offset,
                            const struct checked_block *block)
{
    const struct memory_check *check = checked->check;
    uint32_t allocation = allocation_of(checked, block);
    bool wants_start = kind == FINDING_UNDERRUN;
    bool is_padding = kind == FINDING_OVERRUN && (uint64_t)offset < ALIGN_UP(block->size ?: 1, 16);
    AUTO_FREE char *options =
        allocation
            ? string_format("--guard %s%s",
                            findings_site_id(check->findings, checked->process, allocation).text,
                            wants_start  ? " --guard-start"
                            : is_padding ? " --guard-exactly"
                                         : "")
            : NULL;
    struct new_finding finding = {
        kind, .advice = "No guard page was there, so it was found afterwards.", .options = options};

    if (is_news(checked, block->address, 1ULL << kind, 1ULL << kind))
        add(checked, finding, block, string_format("a write at %s", place_in(block, offset).text));
}

static void take_damage(struct checked_process *checked, struct checked_block block)
{
    const struct block *live = live_blocks_find(checked->process->ledger.blocks, block.address);
    bool lacks_header = !block.stack;

    if (lacks_header && !live)
        return;
    block.size = lacks_header ? live->size : block.size;

    struct damage damage = memory_find_damage(checked, &block);

    if (damage.is_before || lacks_header)
        add_stray_write(checked, FINDING_UNDERRUN, -(int64_t)(damage.before + !damage.is_before),
                        &block);
    if (damage.is_after)
        add_stray_write(checked, FINDING_OVERRUN, (int64_t)(block.size + damage.after), &block);
    if (damage.is_inside)
        add_stray_write(checked, FINDING_USE_AFTER_FREE, damage.inside, &block);
}

void memory_report_access(struct checked_process *checked, uint64_t address,
                          const struct checked_block *block, uint32_t site)
{
    add_access(checked, "an access", address, 0, block, site);
}

bool memory_report_guard_fault(struct checked_process *checked, uint64_t address, uint32_t site)
{
    AUTO_FREE struct checked_block *blocks = memory_alloc(GUARD_PAGES, sizeof(*blocks));
    const struct checked_block *nearest = NULL;
    uint64_t least = 2ULL << checked->settings.page_bits;

    checker_read(checked, guarded, blocks, GUARD_PAGES * sizeof(*blocks));
    for (const struct checked_block *block = blocks; block < blocks + GUARD_PAGES; block++) {
        uint64_t end = block->address + block->size;
        uint64_t distance =
            address < block->address ? block->address - address : address - MIN(address, end);

        if (block->address && distance < least) {
            nearest = block;
            least = distance;
        }
    }

    /* Inside a live block, the program has set the protection itself. */
    if (!nearest || (!nearest->is_freed && address - nearest->address < nearest->size))
        return false;
    memory_report_access(checked, address, nearest, site);
    return true;
}

/* In a 64-bit pointer, the low half may have had an offset added. */
static bool is_from_pattern(uint64_t value, unsigned word_size, bool is_freed, uint32_t *site)
{
    uint32_t half = (uint32_t)(value >> (8 * word_size - 32));

    for (unsigned shift = 0; shift <= 32; shift += 32) {
        *site = fill_pattern_site(shift ? half ^ 0x555500 : half);
        if (half == (uint32_t)(fill_pattern(*site, is_freed) >> shift))
            return true;
    }
    return false;
}

bool memory_report_bad_pointer(struct checked_process *checked, uint64_t value, int tid,
                               uint32_t site)
{
    unsigned word_size = checked->process->base.agent.arch->word_size;
    struct checked_block block = {0};
    uint32_t index;

    block.is_freed = is_from_pattern(value, word_size, true, &index);
    if (!block.is_freed && !is_from_pattern(value, word_size, false, &index))
        return false;
    site = site ?: heap_process_site_of_thread(checked->process, tid);
    checker_read(checked, sites[index].stack, &block.stack, sizeof(block.stack));
    add(checked,
        seen_at(block.is_freed ? FINDING_USE_AFTER_FREE : FINDING_UNINITIALIZED, "use", site),
        &block,
        string_copy(block.is_freed ? "a pointer was read from a freed block, and used"
                                   : "heap bytes that were never set were used as a pointer"));
    return true;
}

static void take_bad_free(struct checked_process *checked, const struct memory_report *report,
                          uint32_t site)
{
    const struct checked_block *block = &report->block;
    struct new_finding finding = seen_at(FINDING_BAD_FREE, "free", site);
    uint32_t unused;

    if (block->address == report->start) {
        finding.kind = FINDING_DOUBLE_FREE;
        add(checked, finding, block,
            string_format("a block of %s is freed again", bytes(block->size).text));
    } else if (block->address) {
        add(checked, finding, block,
            string_format("a free of %s",
                          place_in(block, (int64_t)(report->start - block->address)).text));
    } else if (!memory_report_bad_pointer(checked, report->start, 0, site)) {
        AUTO_FREE char *name = findings_name_object(checked->check->findings, checked->process,
                                                    report->start, &unused);

        add(checked, finding, block,
            string_format("a free of %s, which was never allocated, or was freed long ago", name));
    }
}

void memory_take_report(struct checked_process *checked, const struct memory_report *report,
                        uint32_t site)
{
    static const char *const makers[] = {"malloc", "new", "new[]", "malloc"};
    static const char *const freers[] = {"free", "delete", "delete[]", "free"};
    const struct checked_block *block = &report->block;

    switch (report->problem) {
    case PROBLEM_FENCE:
    case PROBLEM_FREED_FILL:
        take_damage(checked, *block);
        break;
    case PROBLEM_BAD_FREE:
        take_bad_free(checked, report, site);
        break;
    case PROBLEM_FAMILY:
        add(checked, seen_at(FINDING_MISMATCHED_FREE, "free", site), block,
            string_format("a block of %s from %s is given to %s", bytes(block->size).text,
                          makers[block->family & 3], freers[report->other & 3]));
        break;
    case PROBLEM_READ:
    case PROBLEM_WRITE:
        add_access(checked, report->problem == PROBLEM_READ ? "a call reads " : "a call writes ",
                   report->start, report->size, block, site);
        break;
    case PROBLEM_FORTIFIED:
        add(checked, seen_at(FINDING_OVERRUN, "access", site), block,
            string_format("a call writes %s to an object of %s", bytes(report->size).text,
                          bytes(report->other).text));
        break;
    case PROBLEM_OVERLAP:
        add(checked, seen_at(FINDING_OVERLAP, "call", site), block,
            string_format("a call writes %s at %#" PRIx64
                          ", over the %s that it reads at %#" PRIx64,
                          bytes(report->size).text, report->start, bytes(report->other_size).text,
                          report->other));
        break;
    case PROBLEM_UNSET:
        /* Bytes that fwrite has reported reach write later, from stdio's buffer. */
        if (block->address || is_news(checked, block->stack, 1, 0))
            add(checked, seen_at(FINDING_UNINITIALIZED, "use", site), block,
                string_format("heap bytes that were never set are sent, at offset %" PRIu64
                              " of %s",
                              report->other, bytes(report->size).text));
        is_news(checked, block->stack, 0, block->address != 0);
        break;
    default:
        break;
    }
}
