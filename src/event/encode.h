/* Encodes one event of -e (a name, rNN or pmu/terms/, without modifiers) for each PMU. */
#pragma once

#include "event/event_list.h"

/*
 * Each appends one event, or one for each uncore PMU that matches. A failure may leave an event
 * appended, for the caller to drop.
 */
int encode_name(struct event_list *list, const char *name, struct error *err);
int encode_pmu_terms(struct event_list *list, const char *text, struct error *err);
