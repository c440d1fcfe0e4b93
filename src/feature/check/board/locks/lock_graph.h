/* The lock-order graph of one process. An "order" is an edge: a thread held A, and waited for B. */
#pragma once

#include "base/map.h"
#include "base/vec.h"

enum {
    ORDER_FROM, /* the lock that was held */
    ORDER_TO,   /* the lock that was then waited for */
};

struct lock {
    uint64_t address;
    struct lock *next;            /* in its bucket */
    struct lock_order *orders[2]; /* lists of its edges, by ORDER_FROM and ORDER_TO */
    uint32_t number;              /* in order of creation; it stops rising at a limit */
    /* How many threads hold it. The caller maintains this and the flags below. */
    uint32_t holders;
    bool is_on_stack;     /* it is on a stack, and no init call was seen for it */
    bool has_other_users; /* a thread other than the main one has locked it */
    bool is_abandoned;    /* a thread held it, unshared, when it ended */
};

struct lock_hold {
    uint64_t address;
    struct lock *lock; /* NULL once it is in doubt whether the thread still has it */
    uint64_t stack;    /* the agent's key for the stack that took it */
    uint32_t depth;    /* of recursion */
    bool is_shared;
};

typedef VEC(struct lock_hold) hold_vec;

struct lock_order {
    struct order_end {
        struct lock *lock;
        struct lock_order *next, **link; /* in that lock's list */
        uint64_t stack;
        bool is_shared;
    } ends[2];
    uint64_t key;                /* in the graph's `orders` */
    struct lock_order *previous; /* on the path of the latest search to reach it */
    uint32_t search;
    uint32_t held_count;
    uint64_t held[]; /* the address of each lock that the thread held, plus 1 if it was shared */
};

/* A zeroed one is empty. */
struct lock_graph {
    struct map buckets; /* lists of locks, by the high bits of their addresses */
    struct map orders;
    size_t lock_count, order_words;
    uint32_t next_number, searches;
    size_t search_credit;    /* steps left for finding cycles. Each nested lock call earns some */
    size_t trim_credit;      /* calls to go before a full graph is trimmed again */
    bool has_dropped_orders; /* to stay within its memory */
};

/* NULL if it is not known. */
struct lock *lock_graph_find(const struct lock_graph *graph, uint64_t address);

/* The address must not be in the graph. A full graph first frees locks without `holders`. */
struct lock *lock_graph_add(struct lock_graph *graph, uint64_t address);

/* Visits the locks in [start, end). Frees each for which `visit` is true, with its orders. */
void lock_graph_visit(struct lock_graph *graph, uint64_t start, uint64_t end,
                      bool (*visit)(void *context, struct lock *lock), void *context);

void lock_graph_drop_orders(struct lock_graph *graph, struct lock *lock);

/*
 * Notes that a thread waited for the last of `holds`, whose `lock` is required, while it held the
 * others. Count their `holders` first: a full graph is trimmed. Calls `report` for each new order
 * that closes a cycle in which all threads could wait at once. The cycle runs backwards from
 * `last`, along `previous`. Without `search_credit`, a cycle of over two locks may be missed. With
 * more than 17 holds, it does nothing.
 */
void lock_graph_add_orders(struct lock_graph *graph, const hold_vec *holds,
                           void (*report)(void *context, const struct lock_order *last),
                           void *context);

void lock_graph_free(struct lock_graph *graph);
