/* The events that must be sampled for a report to show metrics by function. */
#pragma once

#include "event/event.h"

/*
 * Appends the metrics' events that `events` lacks, cycles first. Each of `lists` is as for stat -M:
 * names of metrics and groups, with commas. Fails if a name has no metric that can be sampled.
 */
int metric_events_add(struct event_list *events, const string_vec *lists, struct error *err);
