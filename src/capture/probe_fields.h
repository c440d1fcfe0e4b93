/*
 * The arguments that perch adds to a user function's uprobes, so that a reader can pair entries
 * with exits. They follow the user's own arguments.
 */
#pragma once

#include "capture/trace_format.h"

/* These follow PROBE_FIELD_STACK, the stack pointer, which capture/trace_format.h defines. */
#define PROBE_FIELD_GOROUTINE "__g"   /* only in Go: identifies the goroutine */
#define PROBE_FIELD_STACK_TOP "__top" /* only in Go: the top of the goroutine's stack */
#define PROBE_FIELD_CALLER "__to"     /* at an exit: the low 32 bits of the return address */

/* Holds a probe_exit_code. Before Linux 5.4 the code is appended to the field's name instead. */
#define PROBE_FIELD_EXIT "__exit"

/*
 * Where a probe lies. A PLACE_TAIL_RETURN probe also fires for unrelated calls: its hit counts only
 * after a PLACE_TAIL_CALL with the same `call` and `caller`. The replay drops the other hits.
 */
enum probe_place {
    PLACE_RETURN,
    PLACE_TAIL_CALL,    /* a jump to another function; the call has not ended yet */
    PLACE_RESTART,      /* a jump back to the entry, whose probe then fires again for this call */
    PLACE_TAIL_RETURN,  /* a return of the tail-called function, or the place that it returns to */
    PLACE_EARLY_RETURN, /* just before a return, where the result may not be set yet */
    PLACE_ENTRY,
};

enum {
    PROBE_EXIT_KINDS = PLACE_ENTRY,
    PROBE_POPPED_BIAS = 8,
};

/* `popped` is the bytes still pushed at the probe: the entry's stack pointer minus the probe's. */
static inline uint32_t probe_exit_code(enum probe_place place, int32_t popped)
{
    return place + PROBE_EXIT_KINDS * (uint32_t)(popped + PROBE_POPPED_BIAS);
}

struct probe_hit {
    enum probe_place place;
    uint64_t function; /* as from probe_format_function: not an address */
    uint64_t call;     /* the same for all hits of one call; unique among calls in progress */
    uint32_t caller;   /* PROBE_FIELD_CALLER; 0 at an entry */
};

/*
 * Returns a hash that identifies the probed function, and sets *is_exit: true for every place but
 * PLACE_ENTRY. If `format` is NULL or lacks these fields, returns 0 and does not set *is_exit.
 */
uint64_t probe_format_function(const struct trace_format *format, bool *is_exit);

/* Sets *hit. False if `format` is NULL or lacks these fields. */
bool probe_hit_read(const struct trace_format *format, const struct record *sample,
                    struct probe_hit *hit);

/* Whether perch, not the user, added `field`, which is one of `format->fields`. */
bool probe_field_is_ours(const struct trace_format *format, const struct trace_field *field);
