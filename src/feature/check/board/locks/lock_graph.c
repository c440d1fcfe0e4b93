#include "feature/check/board/locks/lock_graph.h"

#include "base/memory.h"

enum {
    BUCKET_BITS = 9,
    NESTING_LIMIT = 17,
    VARIANT_LIMIT = 4, /* orders between two locks, which differ in what else was held */

    /* Together with the maps, these take about 12 MiB. */
    LOCK_LIMIT = 64 * 1024,
    ORDER_WORD_LIMIT = 512 * 1024,
    OLD_LOCKS = 1024, /* the first ones are mostly global, and are dropped last */

    CREDIT_PER_ORDER = 32,
    CREDIT_LIMIT = 1024 * 1024,
};

struct lock *lock_graph_find(const struct lock_graph *graph, uint64_t address)
{
    struct lock *lock = map_get(&graph->buckets, address >> BUCKET_BITS);

    while (lock && lock->address != address)
        lock = lock->next;
    return lock;
}

static size_t words_of(size_t held_count)
{
    return sizeof(struct lock_order) / sizeof(uint64_t) + held_count;
}

static void remove_order(struct lock_graph *graph, struct lock_order *order)
{
    for (int side = ORDER_FROM; side <= ORDER_TO; side++) {
        const struct order_end *end = &order->ends[side];

        if ((*end->link = end->next))
            end->next->ends[side].link = end->link;
    }
    graph->order_words -= words_of(order->held_count);
    map_remove(&graph->orders, order->key);
    free(order);
}

void lock_graph_drop_orders(struct lock_graph *graph, struct lock *lock)
{
    for (int side = ORDER_FROM; side <= ORDER_TO; side++) {
        for (struct lock_order *order = lock->orders[side], *next; order; order = next) {
            next = order->ends[side].next;
            remove_order(graph, order);
        }
    }
}

static void visit_bucket(struct lock_graph *graph, uint64_t key, uint64_t start, uint64_t end,
                         bool (*visit)(void *context, struct lock *lock), void *context)
{
    struct map_entry *bucket = map_find(&graph->buckets, key);
    struct lock *first = bucket ? bucket->pointer : NULL;

    for (struct lock **link = &first, *lock; (lock = *link);) {
        if (lock->address < start || lock->address >= end || !visit(context, lock)) {
            link = &lock->next;
            continue;
        }
        *link = lock->next;
        lock_graph_drop_orders(graph, lock);
        graph->lock_count--;
        free(lock);
    }
    if (bucket && !(bucket->pointer = first))
        map_remove(&graph->buckets, key);
}

void lock_graph_visit(struct lock_graph *graph, uint64_t start, uint64_t end,
                      bool (*visit)(void *context, struct lock *lock), void *context)
{
    const uint64_t first = start >> BUCKET_BITS, last = (end - 1) >> BUCKET_BITS;
    AUTO_FREE VEC(uint64_t) keys = {0};

    if (start >= end)
        return;
    if (last - first < graph->buckets.count) {
        for (uint64_t key = first; key <= last; key++)
            visit_bucket(graph, key, start, end, visit, context);
        return;
    }
    map_each (bucket, &graph->buckets) {
        if (bucket->key >= first && bucket->key <= last)
            vec_push(&keys, bucket->key);
    }
    vec_each (key, &keys)
        visit_bucket(graph, *key, start, end, visit, context);
}

struct trimming {
    struct lock_graph *graph;
    enum {
        TRIM_UNORDERED,
        TRIM_YOUNG,
        TRIM_ALL,
    } round;
};

static bool trims(void *context, struct lock *lock)
{
    const struct trimming *trimming = context;
    bool has_orders = lock->orders[ORDER_FROM] || lock->orders[ORDER_TO];

    if (lock->holders || (has_orders && trimming->round == TRIM_UNORDERED) ||
        (lock->number < OLD_LOCKS && trimming->round != TRIM_ALL))
        return false;
    trimming->graph->has_dropped_orders |= has_orders;
    return true;
}

static bool is_above(const struct lock_graph *graph, size_t share)
{
    return graph->lock_count > LOCK_LIMIT / share || graph->order_words > ORDER_WORD_LIMIT / share;
}

/* If held locks alone fill the graph, `trim_credit` keeps this from running at every call. */
static void trim(struct lock_graph *graph)
{
    if (!is_above(graph, 1) || (graph->trim_credit && graph->trim_credit--))
        return;
    for (struct trimming trimming = {graph, 0}; trimming.round <= TRIM_ALL && is_above(graph, 2);
         trimming.round++)
        lock_graph_visit(graph, 0, UINT64_MAX, trims, &trimming);
    graph->trim_credit = is_above(graph, 2) ? graph->lock_count / 4 : 0;
}

struct lock *lock_graph_add(struct lock_graph *graph, uint64_t address)
{
    trim(graph);

    struct map_entry *bucket = map_put(&graph->buckets, address >> BUCKET_BITS);
    struct lock *lock = memory_alloc(1, sizeof(*lock));

    *lock = (struct lock){address, bucket->pointer, .number = graph->next_number};
    graph->next_number += graph->next_number < OLD_LOCKS;
    graph->lock_count++;
    return bucket->pointer = lock;
}

static uint64_t key_of(const struct lock *from, const struct lock *to, unsigned variant)
{
    return hash_mix(hash_mix(from->address + variant) + to->address);
}

static struct lock_order *find_order(const struct lock_graph *graph, const struct lock *from,
                                     const struct lock *to, unsigned variant)
{
    struct lock_order *order = map_get(&graph->orders, key_of(from, to, variant));

    return order && order->ends[ORDER_FROM].lock == from && order->ends[ORDER_TO].lock == to ? order
                                                                                             : NULL;
}

/* Whether a lock that both threads held keeps them from being there at the same time. */
static bool exclude_each_other(const struct lock_order *one, const struct lock_order *other)
{
    for (size_t i = 0; i < one->held_count; i++) {
        for (size_t j = 0; j < other->held_count; j++) {
            if ((one->held[i] ^ other->held[j]) <= 1 && !(one->held[i] & other->held[j] & 1))
                return true;
        }
    }
    return false;
}

static bool blocks(const struct lock_order *waiter, const struct lock_order *holder)
{
    return !waiter->ends[ORDER_TO].is_shared || !holder->ends[ORDER_FROM].is_shared;
}

static bool may_follow(struct lock_graph *graph, const struct lock_order *path,
                       const struct lock_order *next)
{
    graph->search_credit -= graph->search_credit > 0;
    if (next->search == graph->searches || !blocks(path, next))
        return false;
    for (; path; path = path->previous) {
        graph->search_credit -= graph->search_credit > 0;
        if (exclude_each_other(path, next))
            return false;
    }
    return true;
}

/* Breadth first, for the shortest cycle. One of two locks is found even without credit. */
static const struct lock_order *find_cycle(struct lock_graph *graph, struct lock_order *first)
{
    const struct lock *goal = first->ends[ORDER_FROM].lock;
    AUTO_FREE VEC(struct lock_order *) queue = {0};

    if (!graph->searches++)
        graph->search_credit = CREDIT_LIMIT;
    if (goal->orders[ORDER_TO])
        vec_push(&queue, first);
    for (size_t i = 0; i < queue.count; i++) {
        struct lock_order *path = queue.items[i], *next;
        const struct lock *reached = path->ends[ORDER_TO].lock;

        for (unsigned variant = 0;
             variant < VARIANT_LIMIT && (next = find_order(graph, reached, goal, variant));
             variant++) {
            if (blocks(next, first) && may_follow(graph, path, next)) {
                next->previous = path;
                return next;
            }
        }
        for (next = reached->orders[ORDER_FROM]; next && graph->search_credit;
             next = next->ends[ORDER_FROM].next) {
            if (may_follow(graph, path, next) && next->ends[ORDER_TO].lock != goal) {
                next->search = graph->searches;
                next->previous = path;
                vec_push(&queue, next);
            }
        }
    }
    return NULL;
}

/* True if the thread holds all the locks that `order` held: a new order could add no cycle. */
static bool is_covered(const struct lock_order *order, const struct lock_hold *const ends[2],
                       const uint64_t *held, size_t held_count)
{
    for (size_t i = 0; i < order->held_count; i++) {
        size_t j = 0;

        while (j < held_count && held[j] != order->held[i] && (held[j] | 1) != order->held[i])
            j++;
        if (j == held_count)
            return false;
    }
    return order->ends[ORDER_FROM].is_shared == ends[ORDER_FROM]->is_shared &&
           order->ends[ORDER_TO].is_shared == ends[ORDER_TO]->is_shared;
}

/* NULL if a known order covers the new one. */
static struct lock_order *add_order(struct lock_graph *graph, const struct lock_hold *const ends[2],
                                    const uint64_t *held, size_t held_count)
{
    const struct lock *from = ends[ORDER_FROM]->lock, *to = ends[ORDER_TO]->lock;
    struct lock_order *order;
    unsigned variant = 0;

    for (; variant < VARIANT_LIMIT && (order = find_order(graph, from, to, variant)); variant++) {
        if (is_covered(order, ends, held, held_count))
            return NULL;
    }

    uint64_t key = key_of(from, to, MIN(variant, VARIANT_LIMIT - 1));

    if ((order = map_get(&graph->orders, key)))
        remove_order(graph, order);
    order = memory_alloc(words_of(held_count) + 1, sizeof(*held));
    order->key = key;
    order->held_count = (uint32_t)held_count;
    memcpy(order->held, held, held_count * sizeof(*held));
    for (int side = ORDER_FROM; side <= ORDER_TO; side++) {
        struct lock_order **list = &ends[side]->lock->orders[side];

        order->ends[side] = (struct order_end){ends[side]->lock, *list, list, ends[side]->stack,
                                               ends[side]->is_shared};
        if (*list)
            (*list)->ends[side].link = &order->ends[side].next;
        *list = order;
    }
    graph->order_words += words_of(held_count);
    return map_put(&graph->orders, key)->pointer = order;
}

void lock_graph_add_orders(struct lock_graph *graph, const hold_vec *holds,
                           void (*report)(void *context, const struct lock_order *last),
                           void *context)
{
    const size_t count = holds->count - 1;
    uint64_t held[NESTING_LIMIT];

    if (!count || count >= NESTING_LIMIT)
        return;
    for (size_t i = 0; i < count; i++)
        held[i] = (holds->items[i].address & ~1ULL) | holds->items[i].is_shared;
    trim(graph);
    for (size_t i = 0; i < count; i++) {
        const struct lock_hold *const ends[] = {&holds->items[i], vec_last(holds)};
        struct lock_order *order = (*ends)->lock ? add_order(graph, ends, held, count) : NULL;
        const struct lock_order *cycle = order ? find_cycle(graph, order) : NULL;

        graph->search_credit = MIN(graph->search_credit + CREDIT_PER_ORDER, CREDIT_LIMIT);
        if (cycle)
            report(context, cycle);
    }
}

static bool takes_any(void *context, struct lock *lock)
{
    (void)context, (void)lock;
    return true;
}

void lock_graph_free(struct lock_graph *graph)
{
    lock_graph_visit(graph, 0, UINT64_MAX, takes_any, NULL);
    map_free(&graph->buckets);
    map_free(&graph->orders);
}
