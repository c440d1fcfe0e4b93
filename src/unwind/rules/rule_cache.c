#include "unwind/rules/rule_cache.h"

#include "unwind/rules/generated_code.h"

/* With these it stays near 2 MiB. */
enum {
    SET_BITS = 13,
    SET_SIZE = 4,
    RULE_LIMIT = 8000,
    MODULE_LIMIT = 512,
    OFFSET_BITS = 38,
};

/* One cache line. A new site comes first, and pushes the oldest out. */
struct site_set {
    _Alignas(64) uint64_t keys[SET_SIZE];
    const struct frame_rule *rules[SET_SIZE];
};

const struct frame_rule rule_without_code = {RULE_NONE, ORIGIN_NO_FILE, .is_return_site = true};

/* The kernel's own pages of 32-bit code, of which no file exists. NULL for any other module. */
static const struct frame_rule *kernel_page_rule(const struct frame_site *site)
{
    static const struct frame_rule signal_return = {RULE_SIGNAL, ORIGIN_EXACT,
                                                    .is_return_site = true};
    static const struct frame_rule helper = {RULE_STEP, ORIGIN_CHECKED, .cfa = {.base = 13},
                                             .return_address = {.base = 14}};

    if (!site->arch->frames->has_kernel_pages)
        return NULL;
    if (strcmp(site->module->path, "[sigpage]") == 0)
        return &signal_return;
    if (strcmp(site->module->path, "[vectors]") == 0)
        return site->is_return_address ? &signal_return : &helper;
    return NULL;
}

static uint32_t pushed_size_of(const struct frame_rule *rule, unsigned word_size)
{
    int64_t lowest = -1;

    for (unsigned i = 0; i < rule->restored_count; i++) {
        struct place place = rule->restored[i];

        if (place.base != CFA || !place.is_loaded || place.offset > -(int32_t)word_size)
            return 0;
        lowest = MIN(lowest, place.offset);
    }
    return (uint32_t)-lowest;
}

static const struct frame_rule *add_site(struct rule_cache *cache, const struct frame_site *site,
                                         struct site_set *set, uint64_t key,
                                         struct frame_rule *rule)
{
    size_t size =
        offsetof(struct frame_rule, restored) + rule->restored_count * sizeof(struct place);

    rule->pushed_size = pushed_size_of(rule, site->arch->word_size);

    /* A loop would become musl's memmove, which is slow backwards. */
    _Static_assert(SET_SIZE == 4, "each way is named below");
    *set = (struct site_set){{key, set->keys[0], set->keys[1], set->keys[2]},
                             {intern_get(&cache->rules, intern_bytes(&cache->rules, rule, size)),
                              set->rules[0], set->rules[1], set->rules[2]}};
    return set->rules[0];
}

static const struct frame_rule *add_from_tables(struct rule_cache *cache,
                                                const struct frame_site *site, struct site_set *set,
                                                uint64_t key)
{
    struct map_entry *entry = map_put(&cache->tables, site->module->id);
    struct frame_rule rule;

    if (!entry->pointer)
        entry->pointer = module_tables_open(cache->symbolizer, site->module);
    module_tables_find_rule(entry->pointer, site, &rule);
    return add_site(cache, site, set, key, &rule);
}

static struct site_set *set_of(struct rule_cache *cache, uint64_t key)
{
    const size_t size = sizeof(struct site_set) << SET_BITS;

    if (!cache->sets)
        cache->sets = memset(memory_check(aligned_alloc(_Alignof(struct site_set), size)), 0, size);
    return &cache->sets[hash_mix(key) >> (64 - SET_BITS)];
}

static inline const struct frame_rule *find_in_set(const struct site_set *set, uint64_t key)
{
    size_t way = 0;

    /* Without a branch, which the CPU could not predict. */
    for (size_t i = 1; i < SET_SIZE; i++)
        way |= set->keys[i] == key ? i : 0;
    return set->keys[way] == key ? set->rules[way] : NULL;
}

static inline unsigned variant_of(const struct frame_site *site)
{
    return site->mode | site->is_return_address << 1 | site->wants_tables_only << 2 |
           (site->arch->word_size == 4) << 3;
}

const struct frame_rule *rule_cache_find(struct rule_cache *cache, const struct frame_site *site)
{
    enum module_kind kind = site->module->kind;

    if ((kind != MODULE_FILE && kind != MODULE_VDSO) || site->offset >> OFFSET_BITS)
        return kernel_page_rule(site) ?: &rule_without_code;

    uint64_t key =
        ((uint64_t)site->module->id << 4 | variant_of(site)) << OFFSET_BITS | site->offset;
    struct site_set *set = set_of(cache, key);

    return find_in_set(set, key) ?: add_from_tables(cache, site, set, key);
}

/* Code rewritten in place keeps its old rule, which then fails the check of the return address. */
const struct frame_rule *rule_cache_find_generated(struct rule_cache *cache,
                                                   const struct thread *thread,
                                                   const struct mapping *mapping,
                                                   const struct frame_site *site)
{
    /* No file's site has the top bit. */
    uint64_t key =
        hash_mix(site->offset + hash_mix(map_pair((uint32_t)thread->pid, variant_of(site)))) |
        1ULL << 63;
    struct site_set *set = set_of(cache, key);
    const struct frame_rule *cached = find_in_set(set, key);
    struct frame_rule rule;

    if (cached)
        return cached;
    if (!generated_code_find_rule(thread->tid, mapping, site, &rule))
        return &rule_without_code;
    return add_site(cache, site, set, key, &rule);
}

void rule_cache_close_tables(struct rule_cache *cache, const struct module *module)
{
    struct module_tables *tables = map_get(&cache->tables, module->id);

    if (!tables)
        return;
    module_tables_close(tables);
    map_remove(&cache->tables, module->id);
}

void rule_cache_trim(struct rule_cache *cache)
{
    if (cache->rules.values.count > RULE_LIMIT || cache->tables.count > MODULE_LIMIT)
        rule_cache_free(cache);
}

void rule_cache_free(struct rule_cache *cache)
{
    map_each (entry, &cache->tables)
        module_tables_close(entry->pointer);
    map_free(&cache->tables);
    free(cache->sets);
    cache->sets = NULL;
    intern_free(&cache->rules);
}
