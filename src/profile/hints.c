#include "profile/hints.h"

#include "base/number.h"
#include "base/text.h"
#include "profile/timing/caller.h"

#define LEAST_SHARE 0.05

/* `routines` are words for name_has_word, each with a ^, to match what plain_name gives. */
static const struct hint_rule {
    struct hint hint;
    const char *routines;
    bool is_blamed_on_program; /* skip callers in the kernel */
    bool must_be_leaf;
} rules[] = {
    {{.kind = "memcpy",
      .activity = "copying or filling memory",
      .meaning = "That usually means large buffers passed by value or cleared in a loop, or\n"
                 "memory that is not cached. Pass pointers, and reuse buffers."},
     "^memcpy ^memmove ^memset ^mempcpy ^aeabi_mem ^pi_memcpy ^pi_memset ^mmiocpy$ ^mmioset$",
     .is_blamed_on_program = false},
    {{.kind = "malloc",
      .activity = "allocating and freeing memory",
      .meaning = "That usually means many short-lived objects. Allocate outside the loop,\n"
                 "reserve containers' room ahead, or use a pool."},
     "^malloc$ ^calloc$ ^realloc$ ^free$ ^cfree$ ^memalign$ ^posix_memalign$ ^aligned_alloc$ "
     "^libc_malloc ^libc_calloc$ ^libc_realloc$ ^libc_free$ ^int_malloc$ ^int_free ^int_realloc$ "
     "^malloc_consolidate$ ^unlink_chunk$ ^operator_new ^operator_delete",
     .is_blamed_on_program = true},
    {{.kind = "futex",
      .activity = "futex calls",
      .meaning = "That usually means threads contending for a mutex, or waking each other too\n"
                 "often. `perch lock record` and `perch lock contention` measure the waits."},
     "^futex_ ^do_futex$ ^get_futex_key$ ^arm64_sys_futex$ ^x64_sys_futex$ ^sys_futex "
     "^se_sys_futex ^lll_lock_wait ^lll_lock_wake",
     .is_blamed_on_program = true},
    {{.kind = "spinlock",
      .activity = "spinlocks",
      .meaning = "That usually means several CPUs after one lock, burning time while they\n"
                 "wait. Hold it more briefly, or split the data that it guards."},
     "^pthread_spin_lock$ ^raw_spin_lock ^do_raw_spin_lock$ ^queued_spin_lock_slowpath$ "
     "^native_queued_spin_lock ^pv_queued_spin_lock ^osq_lock$ ^spin_lock$ ^spinlock_lock$",
     .must_be_leaf = true},
    {{.kind = "masked_interrupts",
      .activity = "releasing spinlocks",
      .meaning = "No sample can be taken while interrupts are off, so this is the time spent\n"
                 "holding the lock, seen at its release. Look at what the callers do under it."},
     "^raw_spin_unlock_irq",
     .must_be_leaf = true},
};

/* Without glibc's prefixes or a compiler's suffix, and as one word. The caller frees it. */
static char *plain_name(const char *name)
{
    name += strspn(name, "_");
    if (text_starts_with(name, "GI_"))
        name += 2 + strspn(name + 2, "_");

    char *plain = memory_copy(name, strcspn(name, ".@"));

    if (text_starts_with(plain, "operator "))
        plain[strlen("operator")] = '_';
    return plain;
}

#define SYSTEM_ROUTINES "^pthread_ ^syscall$ ^syscall_cp ^timedwait"

/* A flag by a hash of three letters: whether any routine starts so. It rules out most names. */
static uint8_t *start_of(uint8_t *starts, const char *name)
{
    return &starts[strnlen(name, 3) < 3
                       ? 0
                       : ((uint8_t)name[0] << 7 ^ (uint8_t)name[1] << 4 ^ name[2]) & 4095];
}

static void mark_starts(uint8_t *starts, const char *routines)
{
    while ((routines = strchr(routines, '^')))
        *start_of(starts, ++routines) = true;
}

/* A function's traits are these, and a low bit for each rule that it matches. */
enum {
    TRAIT_KNOWN = 1 << 7,
    TRAIT_SYSTEM = 1 << 6,
};

struct hint_search {
    struct stack_table *stacks;
    VEC(uint8_t) traits;  /* by function */
    uint8_t *site_traits; /* the same by site, or 0 */
    uint8_t starts[4096];
    uint64_t weights[COUNT_OF(rules)];
    struct map callers[COUNT_OF(rules)];
};

static unsigned traits_of(struct hint_search *search, uint32_t id)
{
    vec_extend(&search->traits, id + 1);

    uint8_t *traits = &search->traits.items[id];

    if (!*traits) {
        const struct function *function = &search->stacks->functions.items[id];
        AUTO_FREE char *name = plain_name(function->name);

        *traits = TRAIT_KNOWN;
        if (!function->is_named || !*start_of(search->starts, name))
            return *traits;
        *traits |= name_has_word(name, SYSTEM_ROUTINES) ? TRAIT_SYSTEM : 0;
        for (size_t i = 0; i < COUNT_OF(rules); i++)
            *traits |= name_has_word(name, rules[i].routines) << i;
    }
    return *traits;
}

/* Inlined wrappers would make poor callers, so only symbols count. */
static void blame_caller(struct hint_search *search, size_t rule, struct stack stack, size_t depth,
                         uint64_t weight)
{
    for (; depth < stack.depth; depth++) {
        uint32_t function = stack_table_outer_function(search->stacks, stack.sites[depth]);
        const struct site *site = &search->stacks->sites.items[stack.sites[depth]];

        if (!(traits_of(search, function) & (TRAIT_SYSTEM | 1U << rule)) &&
            !(site->in_kernel && rules[rule].is_blamed_on_program) &&
            !module_is_runtime(site->module)) {
            map_put(&search->callers[rule], function)->number += weight;
            return;
        }
    }
}

static void add_stack(struct hint_search *search, struct stack stack, uint64_t weight)
{
    unsigned seen = TRAIT_KNOWN | TRAIT_SYSTEM;

    for (size_t depth = 0; depth < stack.depth; depth++) {
        uint8_t *traits = &search->site_traits[stack.sites[depth]];

        if (!*traits)
            *traits =
                traits_of(search, stack_table_outer_function(search->stacks, stack.sites[depth]));

        unsigned fresh = *traits & ~seen;

        seen |= fresh;
        for (size_t rule = 0; fresh; rule++, fresh >>= 1) {
            if (fresh & 1 && !(depth && rules[rule].must_be_leaf)) {
                search->weights[rule] += weight;
                blame_caller(search, rule, stack, depth + 1, weight);
            }
        }
    }
}

static void take_heaviest_callers(struct map *callers, struct hint *hint)
{
    while (callers->count && hint->caller_count < HINT_CALLERS) {
        struct hint_caller best = {0};

        map_each (caller, callers) {
            if (caller->number >= best.weight)
                best = (struct hint_caller){(uint32_t)caller->key, caller->number};
        }
        hint->callers[hint->caller_count++] = best;
        map_remove(callers, best.function);
    }
}

DEFINE_ORDER(compare_hints, struct hint, weight, LARGEST_FIRST)

void hints_find(struct profile *profile, uint32_t series, hint_vec *hints)
{
    AUTO_FREE uint8_t *site_traits = memory_alloc(profile->stacks->sites.count, 1);
    struct hint_search search = {.stacks = profile->stacks, .site_traits = site_traits};
    const struct series *sampled = &profile->series.items[series];

    if (!sampled->is_sampled || sampled->is_traced)
        return;
    mark_starts(search.starts, SYSTEM_ROUTINES);
    for (size_t rule = 0; rule < COUNT_OF(rules); rule++)
        mark_starts(search.starts, rules[rule].routines);
    vec_each (row, &profile->rows) {
        if (row->key.series == series)
            add_stack(&search, stack_table_get(profile->stacks, row->key.stack), row->weight);
    }
    for (size_t rule = 0; rule < COUNT_OF(rules); rule++) {
        if (share_of(search.weights[rule], sampled->weight) >= LEAST_SHARE) {
            struct hint *hint = vec_push(hints, rules[rule].hint);

            hint->weight = search.weights[rule];
            take_heaviest_callers(&search.callers[rule], hint);
        }
        map_free(&search.callers[rule]);
    }
    vec_sort(hints, compare_hints);
    vec_free(&search.traits);
}
