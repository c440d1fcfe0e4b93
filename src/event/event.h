/* Parses the text of -e into a list of events. */
#pragma once

#include "event/event_list.h"

/*
 * Appends the events of one -e: names, rNN, pmu/terms/, tracepoints, probes, {groups} and
 * :modifiers, with commas between. An event that only other cores have is appended too, so check
 * `unsupported`. A probe is created in the kernel at once. A failure appends nothing.
 */
int event_list_parse(struct event_list *list, const char *text, struct error *err);

/*
 * Parses each of `texts` with event_list_parse. filters[N] is the --filter for the tracepoints of
 * texts[N]. A text has no filter if that item is NULL, or if `filters` is too short.
 */
int event_list_parse_all(struct event_list *list, const string_vec *texts,
                         const string_vec *filters, struct error *err);
