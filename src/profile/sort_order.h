/*
 * The keys by which a report groups samples. A new key needs only a constant here and a row in the
 * table in sort_order.c.
 */
#pragma once

#include "base/io/json.h"
#include "profile/profile.h"

enum sort_key {
    SORT_COMM,
    SORT_PID,
    SORT_TID,
    SORT_CPU,
    SORT_MODULE,
    SORT_SYMBOL,
    SORT_SRCLINE,
    SORT_TYPE,
    SORT_FIELD,
    SORT_KEY_COUNT
};

/* A sample's thread and CPU, and one frame of its stack. entry_sort_input makes one. */
struct sort_input {
    const struct task *task;
    int32_t cpu; /* -1 if unknown */
    const struct frame *frame;
    struct stack_table *stacks;
    const struct map *last_tasks; /* by tid: the struct task with the thread's last name */
};

/* Samples with equal values share a row of the report. */
struct sort_value {
    uint64_t id, detail;
};

struct sort_key_row {
    const char *name;  /* for --sort, and in JSON */
    const char *alias; /* never NULL */
    const char *title; /* of its column */
    bool needs_frame;  /* if not, its functions accept a NULL `input->frame` */

    struct sort_value (*value)(const struct sort_input *input);
    void (*append_label)(const struct sort_input *input, struct buffer *text); /* clean text */
    void (*write_json)(const struct sort_input *input, struct json *json);     /* keys and values */
};

extern const struct sort_key_row sort_keys[SORT_KEY_COUNT];

/* The keys of a report, in the order of its columns. */
struct sort_order {
    enum sort_key keys[SORT_KEY_COUNT];
    size_t count;
};

/*
 * Parses a list such as "comm,dso,symbol", and drops repeated keys. It inserts `type` before
 * `field`, unless `type` came earlier in the list.
 */
int sort_order_parse(const char *text, struct sort_order *order, struct error *err);
bool sort_order_has(const struct sort_order *order, enum sort_key key);

/* Whether the profile must first go through data_sort_prepare, which only perch-host has. */
static inline bool sort_order_has_data(const struct sort_order *order)
{
    return sort_order_has(order, SORT_TYPE) || sort_order_has(order, SORT_FIELD);
}

/* Whether each row is one function or one source line. */
static inline bool sort_order_splits_functions(const struct sort_order *order)
{
    return sort_order_has(order, SORT_SYMBOL) || sort_order_has(order, SORT_SRCLINE);
}
