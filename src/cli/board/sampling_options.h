/* -e, -F, -c, -g and the like, for every command that samples. */
#pragma once

#include "cli/options.h"
#include "record/source.h"

struct sampling_request {
    string_vec events;
    string_vec filters;
    string_vec metrics;
    const char *frequency;
    const char *period;
    bool wants_stacks;
    const char *call_graph;
    const char *ring_size;
    const char *board;
};

/* Option tables that fill struct sampling_request. */
extern const struct option_spec sampling_event_options[]; /* -e, --filter, -M, -F, -c, --board */
extern const struct option_spec sampling_stack_options[]; /* -g, --call-graph */
extern const struct option_spec sampling_ring_options[];  /* -m */

/* Sets the rate, the kind of stacks and the ring size in *options, where the user gave them. */
int sampling_request_parse(const struct sampling_request *request, struct source_options *options,
                           struct error *err);

/* Appends the events of -e and -M. If `events` is then empty, parses `default_events`. */
int sampling_request_events(const struct sampling_request *request, const char *default_events,
                            struct event_list *events, struct error *err);
