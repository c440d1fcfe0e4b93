/* The syntax of tracepoints, probes and watchpoints in -e. */
#pragma once

#include "event/event_list.h"

/* Whether `text` looks like SYSTEM:NAME, or starts with k[ret]probe:, u[ret]probe: or mem:. */
bool trace_event_claims(const char *text);

/*
 * Whether `text` is a probe whose first `length` bytes do not yet name its function. What follows
 * them is then the function, even if it looks like modifiers, as "up" does in "kprobe:up".
 */
bool trace_event_is_unfinished(const char *text, size_t length);

/*
 * To time calls, call this once after parsing. For each return probe, it appends the events that
 * fire when the function's tail calls return. If probes_share_events is true, it also widens the
 * probe's filter to let tail calls through, since they have no result yet.
 */
int trace_events_add_tail_returns(struct event_list *list, struct error *err);

/*
 * Appends the event or a glob's matches, with any further exits of a return probe. A probe is
 * created in the kernel, in `list->probes`.
 */
int trace_event_parse(struct event_list *list, const char *text, struct error *err);
