/* The events that must be sampled for a report to show metrics by function. */
#pragma once

#include "event/event.h"

/*
 * Appends the metrics' events that `events` lacks, cycles first. Each string in `lists` names
 * metrics and groups, as stat -M does. Fails if a name has no metric that can be sampled.
 */
int metric_events_add(struct event_list *events, const string_vec *lists, struct error *err);
