/* The tracepoints and kprobes that `trace` records, with their filters and their fields. */
#pragma once

#include "event/event_list.h"
#include "feature/trace/syscall_choice.h"
#include "feature/trace/syscall_kind.h"

/*
 * Indexes of a trace's events, in its event list and in its capture. A syscall_feed replaces the
 * first four with two of IDLE_EVENT, which bring only records such as mappings and switches.
 */
enum {
    EVENT_ENTER,
    EVENT_EXIT,
    EVENT_WATCHED_ENTER, /* these two wake the watcher */
    EVENT_WATCHED_EXIT,
    EVENT_FIRST_PATH, /* from here on: kprobes that report the paths that calls look up */
};

#define ENTER_TRACEPOINT "raw_syscalls:sys_enter"
#define IDLE_EVENT "dummy"
#define PATH_FIELD "path"

/* The layout of the raw data of sys_enter and sys_exit. */
struct syscall_fields {
    const struct arch_ops *kernel;
    uint16_t enter_type;                /* the first two bytes of an entry's data */
    uint32_t number, arguments, result; /* byte offsets */
    bool has_path_probes;               /* kprobes report paths; otherwise the watcher reads them */
};

/* Adds the other events to a list that has only ENTER_TRACEPOINT, and fills `fields`. */
int syscall_events_add(struct event_list *events, const struct syscall_choice *choice,
                       struct syscall_fields *fields, struct error *err);

/* Appends the kprobes that report paths. False if the kernel cannot have them. */
bool syscall_events_add_path_probes(struct event_list *events);

/*
 * Whether `event`, an EVENT_* value, must report the call at `index`, as syscall_name_at counts. On
 * a 64-bit kernel it is true if either the 64-bit or the 32-bit call at that index is needed.
 */
bool syscall_event_needs(size_t event, uint32_t index, const struct syscall_choice *choice,
                         const struct syscall_fields *fields);

/* The byte offset of a field in a tracepoint's raw data, or 0 if it has no such field. */
uint32_t syscall_event_offset(const struct event *event, const char *field_name);

/* The position of the argument that the watcher must read from the caller's memory, or -1. */
int syscall_watched_argument(const struct syscall_kind *kind, bool has_path_probes);

/* Whether the watcher must read the /proc links of the descriptors that the call makes. */
bool syscall_result_is_watched(const struct syscall_kind *kind, bool has_path_probes);

/* Item `index` of an array of the kernel's longs at byte `offset`, sign-extended. */
static inline int64_t syscall_field(const struct syscall_fields *fields, const void *raw,
                                    uint32_t offset, size_t index)
{
    int64_t wide;
    int32_t narrow;

    if (fields->kernel->word_size == sizeof(wide)) {
        __builtin_memcpy(&wide, (const uint8_t *)raw + offset + index * sizeof(wide), sizeof(wide));
        return wide;
    }
    __builtin_memcpy(&narrow, (const uint8_t *)raw + offset + index * sizeof(narrow),
                     sizeof(narrow));
    return narrow;
}
