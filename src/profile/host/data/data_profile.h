/* A profile's samples by type and field, with the loops behind them and what would help those. */
#pragma once

#include "profile/host/data/data_blame.h"
#include "profile/host/data/footprint.h"

struct data_advice {
    const char *kind; /* as in JSON: "split", "swap-loops" */
    const char *text;
    double factor; /* the expected gain: cache lines fetched before / after; NAN if unknown */
};

typedef VEC(struct data_advice) advice_vec;

/* A stream (see symbols/host/data/accesses.h) that has samples. All text is clean. */
struct data_walk {
    double weight;
    struct motion motion;
    struct footprint footprint;
    byte_ranges touched, written; /* in the type */

    struct module *module;
    uint64_t offset; /* the module offset of its heaviest access */
    const char *function;
    const char *file; /* with `line`, set only for a walk that is shown; NULL if unknown */
    unsigned line;
    const char *finding; /* a sentence on what the loop does; NULL if the walk is too light */
    advice_vec advice;
};

struct field_use {
    double weight;
    bool is_touched, is_written; /* by the heaviest walks, which make 90% of the type's weight */
};

/* A thread that keeps writing one place. */
struct data_writer {
    int32_t pid, tid;
    uint64_t offset;
    double weight, samples;

    /*
     * The place is probably in an object of the thread's own: the write is in a loop without calls,
     * is not atomic, and is not to a global.
     */
    bool is_own_element;
};

struct type_use {
    struct data_type *type;
    const char *name;
    double weight;
    uint64_t touched_bytes;
    const data_field_vec *fields;
    struct field_use *field_uses; /* one for each of `fields` */

    VEC(struct data_walk) walks; /* the heaviest first */
    size_t shown_walks;          /* the first so many are worth showing */
    VEC(struct data_writer) writers;
    advice_vec advice; /* about threads */
};

struct blind_module {
    const struct module *module;
    double weight;
};

struct data_profile {
    const struct series *series;
    enum event_nature nature;
    uint64_t line_size;
    bool is_line_size_known;
    double whole; /* the weight that shares are of */

    struct type_table *type_table;
    bool has_known_code; /* some sampled function has debug information */

    VEC(struct type_use) types;             /* the heaviest first */
    double stack, constant, no_access;      /* weights; `no_access` is time near no access */
    double unresolved;                      /* accesses whose type is unknown */
    double blind;                           /* code without debug information */
    VEC(struct blind_module) blind_modules; /* the heaviest first */
    struct arena arena;
};

/* Overwrites `data`, whose types belong to `reader`. */
void data_profile_build(struct data_profile *data, const struct profile *profile, uint32_t series,
                        struct data_reader *reader);
void data_profile_free(struct data_profile *data);

/*
 * Returns the series that counts the misses of the outermost data cache, or `fallback` if none
 * counts data cache misses. Of several, the one with the fewest misses is taken to be the
 * outermost.
 */
uint32_t data_profile_best_series(const struct profile *profile, uint32_t fallback);

/*
 * A step of data_profile_build: sets the walk's footprint, finding and advice from its `touched`
 * and `written`. `heaviest` is the access with the most weight in the walk's stream.
 */
void data_advise_walk(struct data_profile *data, const struct type_use *use, struct data_walk *walk,
                      const struct function_data *function, const struct access *heaviest);

/* Another step: merges `use->writers`, drops rare ones, and adds advice on false sharing. */
void data_advise_threads(struct data_profile *data, struct type_use *use);

static inline double data_share(const struct data_profile *data, double weight)
{
    return data->whole > 0 ? weight / data->whole : 0;
}

static inline bool field_is_in(const struct data_field *field, const byte_ranges *ranges)
{
    return vec_any(range, ranges,
                   (uint64_t)range->start < field->offset + MAX(field->size, 1) &&
                       (uint64_t)range->end > field->offset);
}
