/* The syntax of tracepoints, probes and watchpoints in -e. */
#pragma once

#include "event/event_list.h"

/* Whether `text` looks like SYSTEM:NAME, or starts with k[ret]probe:, u[ret]probe: or mem:. */
bool trace_event_claims(const char *text);

/*
 * Whether `text` is a probe whose first `length` bytes end before its function. The next word is
 * then that function, even if it looks like modifiers.
 */
bool trace_event_is_unfinished(const char *text, size_t length);

/* Appends the events that fire when a return probe's tail calls return. Widens its filter. */
int trace_events_add_tail_returns(struct event_list *list, struct error *err);

/*
 * Appends the event or a glob's matches, with any further exits of a return probe. A probe is
 * created in the kernel, in `list->probes`.
 */
int trace_event_parse(struct event_list *list, const char *text, struct error *err);
