/* A sink that keeps the last seconds of records in bounded memory, for `watch --before`. */
#pragma once

#include "record/source.h"

#define HISTORY_BUDGET (4 * MIB)

struct history {
    struct sink sink;
    const struct source *source;
    uint64_t span_ns;

    struct machine machine; /* as it was before the oldest record that is held */
    struct held_record *oldest, *newest;
    size_t size;       /* bytes held; the oldest records are dropped above HISTORY_BUDGET */
    bool is_cut_short; /* the budget, and not `span_ns`, caused the latest drop */
    struct buffer scratch;
};

/* Sets `sink`. Call it before `source` has delivered any record. */
void history_open(struct history *history, struct source *source, uint64_t span_ns);
void history_close(struct history *history);

/*
 * Moves all held records to `sink`, which must start from the state in `history->machine`. Stops at
 * the first nonzero result of the sink, and returns it.
 */
int history_replay(struct history *history, struct sink *sink, struct error *err);
