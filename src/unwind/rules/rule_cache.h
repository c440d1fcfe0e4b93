/* A cache of unwind rules by address, so that a frame seen before costs one look-up. */
#pragma once

#include "capture/machine.h"
#include "unwind/rules/tables.h"

/* Set `symbolizer` and zero the rest. */
struct rule_cache {
    struct symbolizer *symbolizer;
    struct site_set *sets;
    struct intern rules; /* deduplicated: many addresses share one rule */
    struct map tables;   /* by module id */
};

/*
 * Returns the site's rule, which is never NULL and is valid until rule_cache_trim. Do not copy the
 * struct: the cache allocates only the first `restored_count` entries of `restored`.
 */
const struct frame_rule *rule_cache_find(struct rule_cache *cache, const struct frame_site *site);

/* As rule_cache_find, but for JIT code, which is read from the live thread's memory. */
const struct frame_rule *rule_cache_find_generated(struct rule_cache *cache,
                                                   const struct thread *thread,
                                                   const struct mapping *mapping,
                                                   const struct frame_site *site);

/* The rule for code of which nothing is known. */
extern const struct frame_rule rule_without_code;

/* Closes the module's unwind tables. Its cached rules stay valid. */
void rule_cache_close_tables(struct rule_cache *cache, const struct module *module);

/* Empties the cache if it has too many rules or open modules. Call it only between walks. */
void rule_cache_trim(struct rule_cache *cache);

void rule_cache_free(struct rule_cache *cache);
