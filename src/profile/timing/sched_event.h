/* The scheduler's tracepoints, decoded whatever the kernel's version and word size. */
#pragma once

#include "profile/replay.h"

enum sched_event_kind {
    SCHED_OTHER,
    SCHED_SWITCH,
    SCHED_WAKE,
    SCHED_MIGRATE,
    SCHED_BOOST, /* a thread inherits a priority, or gives it back */
};

/* The kernel's scale: lower is more urgent, and 120 is nice 0. */
enum {
    FIRST_ORDINARY_PRIORITY = 100,
    PRIORITY_UNKNOWN = INT16_MAX,
};

static inline bool priority_is_realtime(int priority)
{
    return priority < FIRST_ORDINARY_PRIORITY;
}

/* A thread named in a tracepoint. In a PID namespace, `kernel_tid` differs from a sample's tid. */
struct sched_party {
    int32_t kernel_tid;
    int16_t priority;
    char comm[32]; /* not clean text */
};

struct sched_event {
    enum sched_event_kind kind;
    int32_t running_kernel_tid; /* the current thread; -1 if the sample is not a tracepoint's */
    bool in_interrupt;

    struct sched_party task;  /* the thread that is switched out, woken, migrated or boosted */
    struct sched_party next;  /* the thread that is switched in */
    char state;               /* the state of `task` when switched out: R, S, D and so on */
    int32_t from_cpu, to_cpu; /* of a migration; a wake-up has `to_cpu` too */
    int16_t new_priority;     /* after a boost; `task.priority` is the old one */
};

/* Set `replay` and zero the rest. */
struct sched_decoder {
    struct replay *replay;
    VEC(struct sched_layout) by_event;
};

/* Decodes the replay's current sample. Anything but a known scheduler event is SCHED_OTHER. */
void sched_decode(struct sched_decoder *decoder, struct sched_event *event);

/* Whether any of the capture's events is of that kind. */
bool sched_decoder_has(struct sched_decoder *decoder, enum sched_event_kind kind);

void sched_decoder_free(struct sched_decoder *decoder);
