#include "unwind/rule_cache.h"

/* With these it stays near 2 MiB, apart from what libdw holds for the open modules. */
enum {
    SITE_LIMIT = 40000,
    RULE_LIMIT = 8000,
    MODULE_LIMIT = 512,
    OFFSET_BITS = 38,
};

/* The kernel's own pages of 32-bit code, of which no file exists. NULL for any other module. */
static const struct frame_rule *kernel_page_rule(const struct frame_site *site)
{
    static const struct frame_rule signal_return = {RULE_SIGNAL, ORIGIN_EXACT,
                                                    .is_return_site = true};
    static const struct frame_rule helper = {RULE_STEP, ORIGIN_CHECKED, .cfa = {.base = 13},
                                             .return_address = {.base = 14}};

    if (site->arch != &arch_arm)
        return NULL;
    if (strcmp(site->module->path, "[sigpage]") == 0)
        return &signal_return;
    if (strcmp(site->module->path, "[vectors]") == 0)
        return site->is_return_address ? &signal_return : &helper;
    return NULL;
}

static const struct frame_rule *make_rule(struct rule_cache *cache, const struct frame_site *site)
{
    struct map_entry *entry = map_put(&cache->tables, site->module->id);
    struct frame_rule rule;

    if (!entry->pointer)
        entry->pointer = module_tables_open(cache->symbolizer, site->module);
    module_tables_find_rule(entry->pointer, site, &rule);

    size_t size =
        offsetof(struct frame_rule, restored) + rule.restored_count * sizeof(struct place);

    return intern_get(&cache->rules, intern_bytes(&cache->rules, &rule, size));
}

const struct frame_rule *rule_cache_find(struct rule_cache *cache, const struct frame_site *site)
{
    static const struct frame_rule without_file = {RULE_NONE, ORIGIN_NO_FILE,
                                                   .is_return_site = true};
    enum module_kind kind = site->module->kind;

    if ((kind != MODULE_FILE && kind != MODULE_VDSO) || site->offset >> OFFSET_BITS) {
        const struct frame_rule *rule = kernel_page_rule(site);

        return rule ? rule : &without_file;
    }

    unsigned variant = site->mode | site->is_return_address << 1 | site->wants_tables_only << 2 |
                       (site->arch->word_size == 4) << 3;
    uint64_t key = ((uint64_t)site->module->id << 4 | variant) << OFFSET_BITS | site->offset;
    struct map_entry *entry = map_put(&cache->by_site, key);

    if (!entry->pointer)
        entry->pointer = (void *)make_rule(cache, site);
    return entry->pointer;
}

void rule_cache_trim(struct rule_cache *cache)
{
    if (cache->by_site.count > SITE_LIMIT || cache->rules.values.count > RULE_LIMIT ||
        cache->tables.count > MODULE_LIMIT)
        rule_cache_free(cache);
}

void rule_cache_free(struct rule_cache *cache)
{
    map_each (entry, &cache->tables)
        module_tables_close(entry->pointer);
    map_free(&cache->tables);
    map_free(&cache->by_site);
    intern_free(&cache->rules);
}
