#include "record/agent/loader_list.h"

/* As in <link.h>. The places of fields are in words. */
enum {
    DEBUG_MAP = 1,
    DEBUG_STATE = 3,
    MAP_DYNAMIC = 2,
    MAP_NEXT = 3,
    STATE_ADD = 1,
    STATE_DELETE = 2,

    LIST_LIMIT = 65536, /* the program may have overwritten either list */
};

/* 0 if it cannot be read. */
static uint64_t word_at(const struct agent *agent, uint64_t address, size_t index)
{
    uint64_t word = 0;

    tracee_read(agent->memory, address + index * agent->arch->word_size, &word,
                agent->arch->word_size);
    return word;
}

/* The address of the loader's struct r_debug, or 0. Moves `dynamic` on to its entry. */
static uint64_t find_debug(struct loader_list *list, const struct agent *agent)
{
    for (uint64_t tag, i = 0; i < LIST_LIMIT && (tag = word_at(agent, list->dynamic, 0)); i++) {
        if (tag == DT_DEBUG)
            return word_at(agent, list->dynamic, 1);
        list->dynamic += 2ULL * agent->arch->word_size;
    }
    return 0;
}

uint64_t loader_list_read(struct loader_list *list, const struct agent *agent)
{
    const uint64_t debug = find_debug(list, agent), last = list->last;
    const uint32_t before = list->state;
    uint64_t highest = 0;

    list->state = (uint32_t)word_at(agent, debug, DEBUG_STATE);
    list->last = 0;
    if (!debug || before == STATE_DELETE || list->state == STATE_DELETE)
        return ANY_MODULE;

    uint64_t next = last ? word_at(agent, last, MAP_NEXT) : word_at(agent, debug, DEBUG_MAP);

    list->last = last;
    for (int count = 0; next; next = word_at(agent, next, MAP_NEXT)) {
        if (++count == LIST_LIMIT)
            return ANY_MODULE;
        highest = MAX(highest, word_at(agent, next, MAP_DYNAMIC));
        list->last = next;
    }

    /* A notice with no sign of a change is about another list, as that of dlmopen. */
    return highest || before == STATE_ADD || list->state == STATE_ADD ? highest : ANY_MODULE;
}
