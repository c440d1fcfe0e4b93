/* Reads a capture of `perch calls`: each function's calls, callers and times. */
#pragma once

#include "capture/format/call_records.h"
#include "profile/distribution.h"
#include "profile/profile.h"

/* The series that such a capture gives its profile. The second exists only if `is_timed`. */
enum {
    SERIES_CALLS,
    SERIES_SELF_TIME
};

/* A function is known by its address, so two static functions of one name stay apart. */
struct called_function {
    struct module *module; /* NULL for the unknown caller */
    uint64_t offset;       /* of its start, in the module */
    const char *name;      /* clean */
    const char *label;     /* the name, and the address too if another function has that name */
    const char *parameters;
    bool has_twin; /* another function has the same name and parameters */
    bool is_named;
    bool is_chosen; /* its calls were to be counted; else it is only a caller */

    enum call_coverage coverage; /* the worst in any process */
    const char *reason;          /* clean; why it is not FUNCTION_PATCHED, or NULL */

    uint64_t calls;
    uint64_t self;             /* in nanoseconds, as are all times here */
    struct distribution times; /* of whole calls, with their callees */

    /*
     * The edges from its callers are a range of `edges`, and its slow calls are a range of
     * `slow_calls`. `edge_count` leaves out edges that have no calls.
     */
    uint32_t first_edge, edge_count;
    uint32_t first_slow, slow_count;
};

struct call_edge {
    uint32_t callee, caller; /* indexes of functions */
    uint32_t site;           /* of the call; NO_STACK if it is unknown */
    uint64_t calls;
    uint64_t total; /* the time in these calls */
};

struct slow_call {
    uint32_t function, task, stack;
    uint64_t start, duration;
};

/* Set the first three fields and, if wanted, `keeps_call_sites`. Zero the rest. */
struct call_profile {
    struct replay *replay;
    struct filter *filter;
    struct profile *profile;
    bool keeps_call_sites; /* else the calls from one function are one edge */

    VEC(struct called_function) functions;
    VEC(struct call_edge) edges;      /* by callee, the most calls first */
    VEC(struct slow_call) slow_calls; /* by function, the slowest first */
    string_vec gaps;                  /* sentences on what the figures lack; not clean text */
    size_t unpatched_count;
    const char *unpatched_remark; /* a sentence on those unpatched functions, or NULL */
    bool is_timed;

    struct intern function_keys;
    struct map edge_of_stack; /* the index plus one */
    struct arena arena;
};

/*
 * Runs the replay, which must be of a `calls` capture, and fills `profile`. The profile must use
 * the replay's stacks, and have no series yet. The sentences in `gaps` are also added to the
 * capture's remarks. Fails if the filter has --time or --tid.
 */
int call_profile_read(struct call_profile *calls, struct error *err);
void call_profile_free(struct call_profile *calls);

/* Whether `self` and `times` are valid. Zeros are valid for a timed function with no calls. */
static inline bool call_profile_has_times(const struct call_profile *calls,
                                          const struct called_function *function)
{
    return (function->times.count && function->coverage != FUNCTION_NOT_TIMED) ||
           (calls->is_timed && !function->calls && function->coverage == FUNCTION_PATCHED);
}

/* The event of a sample in a capture of calls, or CALL_EVENT_COUNT. */
enum call_event call_event_of(const struct record *record);
