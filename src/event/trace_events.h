/* The syntax of tracepoints, probes and watchpoints in -e. */
#pragma once

#include "event/event_list.h"

/* Whether `text` looks like SYSTEM:NAME, or starts with k[ret]probe:, u[ret]probe: or mem:. */
bool trace_event_claims(const char *text);

/*
 * Whether `text` is a probe and its function starts after `length` bytes. So in "kprobe:up", the
 * word "up" is the function, although it looks like modifiers.
 */
bool trace_event_is_unfinished(const char *text, size_t length);

/*
 * Call once, after parsing, to time calls. For each return probe, appends the events that fire when
 * its tail calls return, and widens any filter of the probe to let tail calls through.
 */
int trace_events_add_tail_returns(struct event_list *list, struct error *err);

/*
 * Appends the event or a glob's matches, with any further exits of a return probe. A probe is
 * created in the kernel, in `list->probes`.
 */
int trace_event_parse(struct event_list *list, const char *text, struct error *err);
