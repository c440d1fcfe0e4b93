/*
 * A window moves over the turns from one wait to the next, and keeps each thread's time in it.
 * Waits are taken in an order that makes the moves short (Mo's algorithm), so a long queue of
 * threads does not make each of them read all the others' turns.
 */
#include "feature/sched/cpu_holders.h"

struct query {
    struct worst_wait *wait;
    size_t first, last; /* the turns in which it starts and ends */
    size_t block;
};

struct holding {
    uint64_t time;
    size_t turn_count;
    size_t latest_turn;
};

struct turn_link {
    size_t holder;
    size_t previous; /* turn of the same thread */
};

struct window {
    const struct cpu_holder *turns;
    size_t turn_count;
    size_t start, end; /* it holds these turns whole */
    struct turn_link *links;
    VEC(struct holding) holders; /* the first stands for no thread, and has no time */

    /* A tournament: node N has the longer holder of nodes 2N and 2N + 1. Holders are the leaves. */
    size_t *winners;
};

static void set_time(struct window *window, size_t holder, uint64_t time)
{
    struct holding *holders = window->holders.items;

    holders[holder].time = holder ? time : 0;
    for (size_t node = (window->holders.count + holder) / 2; node; node /= 2) {
        size_t left = window->winners[2 * node], right = window->winners[2 * node + 1];
        size_t winner = holders[right].time > holders[left].time ? right : left;

        if (winner == window->winners[node] && winner != holder)
            break;
        window->winners[node] = winner;
    }
}

static void add_time(struct window *window, size_t turn, uint64_t time)
{
    size_t holder = window->links[turn].holder;

    set_time(window, holder, window->holders.items[holder].time + time);
}

/* The CPU's last turn has no end yet, and counts for nothing. */
static uint64_t length_of(const struct window *window, size_t turn)
{
    const struct cpu_holder *turns = window->turns;

    return turn + 1 < window->turn_count ? turns[turn + 1].start - turns[turn].start : 0;
}

static void move_window(struct window *window, size_t start, size_t end)
{
    while (window->end < end || window->start > start) {
        size_t turn = window->end < end ? window->end++ : --window->start;
        struct holding *holding = &window->holders.items[window->links[turn].holder];

        holding->latest_turn = holding->turn_count++ ? MAX(holding->latest_turn, turn) : turn;
        add_time(window, turn, length_of(window, turn));
    }
    while (window->end > end || window->start < start) {
        size_t turn = window->end > end ? --window->end : window->start++;
        struct holding *holding = &window->holders.items[window->links[turn].holder];

        holding->turn_count--;
        if (holding->latest_turn == turn)
            holding->latest_turn = window->links[turn].previous;
        add_time(window, turn, -length_of(window, turn));
    }
}

static void window_open(struct window *window, const turn_vec *turns)
{
    AUTO_FREE_WITH(map_free) struct map holder_by_thread = {0};

    *window = (struct window){.turns = turns->items,
                              .turn_count = turns->count,
                              .links = memory_alloc(turns->count, sizeof(*window->links))};
    vec_extend(&window->holders, 1);
    for (size_t i = 0; i < turns->count; i++) {
        if (!turns->items[i].thread)
            continue;

        struct map_entry *known = map_put(&holder_by_thread, turns->items[i].thread->index);
        size_t holder = (size_t)(known->number = known->number ?: window->holders.count);

        vec_extend(&window->holders, holder + 1);
        window->links[i] = (struct turn_link){holder, window->holders.items[holder].latest_turn};
        window->holders.items[holder].latest_turn = i;
    }

    size_t count = window->holders.count;

    window->winners = memory_alloc(2 * count, sizeof(*window->winners));
    for (size_t node = 2 * count - 1; node; node--)
        window->winners[node] = node >= count ? node - count : window->winners[2 * node];
}

static void window_close(struct window *window)
{
    free(window->links);
    free(window->winners);
    vec_free(&window->holders);
}

/* Takes the leaders out one by one, and puts them back. The waiter is not among them. */
static void list_leaders(struct window *window, struct worst_wait *wait, size_t listed)
{
    size_t leader = window->winners[1];
    const struct holding holding = window->holders.items[leader];
    struct cpu_holder holder = window->turns[holding.latest_turn];

    if (!holding.time || listed == HOLDERS_KEPT)
        return;
    holder.time = holding.time;
    if (holder.thread != wait->span.thread)
        wait->holders[listed++] = holder;
    set_time(window, leader, 0);
    list_leaders(window, wait, listed);
    set_time(window, leader, holding.time);
}

static void answer(struct window *window, const struct query *query)
{
    struct interval wait = query->wait->span.time;
    uint64_t first_start = window->turns[query->first].start;
    uint64_t before = MAX(wait.start, first_start) - first_start;
    uint64_t after = window->turns[query->last].start + length_of(window, query->last) - wait.end;

    move_window(window, query->first, query->last + 1);
    add_time(window, query->first, -before);
    add_time(window, query->last, -after);
    list_leaders(window, query->wait, 0);
    add_time(window, query->first, before);
    add_time(window, query->last, after);
}

static size_t count_turns_before(const turn_vec *turns, uint64_t time)
{
    return lower_bound(i, turns->count, turns->items[i].start < time);
}

/* By the block of their start, and within it by their end, forwards and backwards in turn. */
static int compare_queries(const void *left_query, const void *right_query)
{
    const struct query *left = left_query, *right = right_query;

    return COMPARE(left->block, right->block)
               ?: COMPARE(left->last, right->last) * (left->block % 2 ? -1 : 1);
}

void cpu_holders_find(const turn_vec *turns, const worst_wait_vec *waits)
{
    AUTO_FREE VEC(struct query) queries = {0};
    struct window window;
    size_t block_count = 1;

    while (block_count * block_count < waits->count)
        block_count++;
    vec_each (wait, waits) {
        size_t first = (count_turns_before(turns, (*wait)->span.time.start + 1) ?: 1) - 1;
        size_t end = count_turns_before(turns, (*wait)->span.time.end);

        (*wait)->lacks_holders = false;
        if (first < end)
            vec_push(&queries,
                     (struct query){*wait, first, end - 1, first * block_count / turns->count});
    }
    if (!queries.count)
        return;
    vec_sort(&queries, compare_queries);
    window_open(&window, turns);
    vec_each (query, &queries)
        answer(&window, query);
    window_close(&window);
}
