/* A capture's metadata: facts about the board and the run, its events and its modules. */
#pragma once

#include "arch/arch.h"
#include "base/error.h"
#include "capture/format/format.h"
#include "capture/module.h"
#include "kernel/sample_layout.h"

/* Facts are text under a key. A reader ignores keys that it does not know. */
#define FACT_RECORDER "recorder" /* such as "perch 0.1.0" or "perf 6.1" */
#define FACT_ARCH "arch"         /* the kernel's, as uname -m gives it */
#define FACT_KERNEL "kernel"     /* uname -r */
#define FACT_HOSTNAME "hostname"
#define FACT_BOOT_ID "boot_id" /* tells whether a reader runs on the same boot */
#define FACT_BOARD "board"
#define FACT_CPU "cpu" /* such as "4 x Cortex-A53 + 2 x Cortex-A72" */
#define FACT_CPU_COUNT "cpu_count"
#define FACT_CLUSTER "cluster"       /* repeated: "CPUS CORE", such as 0-3 cortex-a53 */
#define FACT_CACHE_LINE "cache_line" /* of the data cache, in bytes */
#define FACT_COMMAND_LINE "command_line"
#define FACT_WALL_CLOCK_NS "wall_clock_ns" /* since 1970, at FACT_SAMPLE_CLOCK_NS */
#define FACT_SAMPLE_CLOCK_NS "sample_clock_ns"
#define FACT_POINTER_AUTH_MASK "pointer_auth_mask"     /* the signature bits of a return address */
#define FACT_KERNEL_NAMES_HIDDEN "kernel_names_hidden" /* the cause and the remedy */
#define FACT_EVENTS_TAKE_TURNS "events_take_turns"     /* multiplexed: ratios are not valid */
#define FACT_EXIT_STATUS "exit_status"                 /* the command's, if it ended by itself */
#define FACT_REACHED_SIZE_LIMIT "reached_size_limit"   /* so the end of the run is missing */
#define FACT_REMARK "remark" /* repeated: a fallback that the recorder took */

/* All events were enabled between these two times, on the samples' clock. */
#define FACT_START_NS "start_ns"
#define FACT_STOP_NS "stop_ns"
/* Events from this index on only serve the analysis, as for --off-cpu: reports leave them out. */
#define FACT_FIRST_AUXILIARY_EVENT "first_auxiliary_event"
#define FACT_FOLLOWED_THREAD "followed_thread" /* repeated: "TID STATE" at the start */
/* Set by `export --format perf` if its input was truncated. */
#define FACT_ENDED_EARLY "ended_early"
#define FACT_SHOWN_PID "shown_pid"       /* repeated: from `sched record -p` */
#define FACT_SHOWN_TID "shown_tid"       /* repeated: from `sched record -t` */
#define FACT_RECORDER_PID "recorder_pid" /* lets `lock` and `sched` leave the recorder out */
#define FACT_VARIABLE "variable"         /* repeated: "PID ADDRESS PROGRAM/NAME" of a lock */

/* The mtime of another recorder's file, in ns since 1970. It is not stored: the reader adds it. */
#define FACT_FILE_MODIFIED_NS "file_modified_ns"

struct fact {
    const char *key;
    const char *value; /* not clean text */
};

/* One perf_event_attr. An event that was opened on two PMUs is two of these, with one name. */
struct capture_event {
    uint32_t index; /* in `capture.events` */
    struct perf_event_attr attr;
    struct sample_layout layout;
    VEC(uint64_t) ids; /* the ids that its records may carry */

    const char *name;      /* as typed, or made from the attribute; never NULL; not clean text */
    const char *canonical; /* what metrics call it, such as l2d_cache_refill; or NULL */
    const char *pmu;       /* or NULL */
    const char *core;      /* the core's name in the metric tables; or NULL */

    /* For a tracepoint: its system, and the text of its format file. */
    const char *trace_system;
    const char *trace_format;
};

/* A zeroed one is empty. Its strings and events live as long as it does, and never move. */
struct capture {
    VEC(struct fact) facts;
    VEC(struct capture_event *) events;
    struct map event_by_id;
    struct module_table modules;

    unsigned note_version; /* of perch's additions; 0 in another recorder's capture */
    struct arena arena;
};

/* Copies the key and the value. A key that is already present gets a further value. */
void capture_add_fact(struct capture *capture, const char *key, const char *format, ...)
    PRINTF_LIKE(3);

/* Replaces the key's first value, or adds one. */
void capture_set_fact_number(struct capture *capture, const char *key, uint64_t number);

/* The first value of the key, or NULL. */
const char *capture_fact(const struct capture *capture, const char *key);

/* 0 if the fact is absent or is not a number. */
uint64_t capture_fact_number(const struct capture *capture, const char *key);

/* The kernel's architecture; NULL if it is unknown or not supported. */
const struct arch_ops *capture_arch(const struct capture *capture);

/* Adds an event, named after its type and config. `attr` is a perf_event_attr of `size` bytes. */
struct capture_event *capture_add_event(struct capture *capture, const void *attr, size_t size);

/* Does nothing if an event already has that id. */
void capture_add_event_id(struct capture *capture, struct capture_event *event, uint64_t id);

/*
 * Adds an event whose samples perch makes itself. They have IP, TID, TIME and ID, and the fields in
 * `attr.sample_type`. `name` is not copied. COMM and MMAP2 records belong to the first event.
 */
void capture_add_own_event(struct capture *capture, const char *name, struct perf_event_attr attr);

/* Whether the event is cpu-clock or task-clock, whose periods are nanoseconds. */
bool capture_event_is_clock(const struct capture_event *event);

bool capture_event_is_cycles(const struct capture_event *event);

/* Whether this is the dummy event, which gives mmap and comm records but no samples. */
static inline bool capture_event_is_dummy(const struct capture_event *event)
{
    return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == PERF_COUNT_SW_DUMMY;
}

/*
 * Whether the event's samples hold the counts of its whole group. capture_reader_next splits such a
 * sample into one sample for each counter that rose.
 */
static inline bool capture_event_reads_group(const struct capture_event *event)
{
    return event->attr.sample_type & PERF_SAMPLE_READ &&
           event->attr.read_format & PERF_FORMAT_GROUP && event->attr.read_format & PERF_FORMAT_ID;
}

void capture_free(struct capture *capture);

/* Whether any event is a tracepoint, or comes with records of context switches. */
bool capture_may_show_waits(const struct capture *capture);
