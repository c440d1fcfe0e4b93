#include "cache.h"

#include <stdlib.h>

bool cache_init(struct cache *cache, size_t bytes, size_t ways)
{
    cache->ways = ways;
    cache->sets = bytes / LINE_BYTES / ways;
    cache->lines = calloc(bytes / LINE_BYTES, sizeof(*cache->lines));
    return cache->lines != NULL;
}

static bool line_same(const struct line *a, const struct line *b)
{
    return a->number == b->number && a->address_space == b->address_space;
}

bool cache_access(struct cache *cache, struct line line, struct line *evicted)
{
    struct line *set = &cache->lines[(line.number & (cache->sets - 1)) * cache->ways];
    size_t way = 0;

    while (way < cache->ways - 1 && !line_same(&set[way], &line))
        way++;

    bool hit = line_same(&set[way], &line);
    if (hit)
        line.dirty |= set[way].dirty;
    else
        *evicted = set[way];

    for (; way > 0; way--)
        set[way] = set[way - 1];
    set[0] = line;
    return hit;
}
