#include "cli/board/sampling_options.h"

#include <strings.h>

#include "base/number.h"
#include "event/trace_events.h"
#include "record/events/metric_events.h"

#define FIELD(name) offsetof(struct sampling_request, name)
#define LARGEST_RING (1024 * MIB)

const struct option_spec sampling_event_options[] = {
    {'e', "event", OPTION_STRINGS, FIELD(events), "EVENTS",
     "sample these events; by default cycles, or else cpu-clock"},
    {0, "filter", OPTION_QUALIFIER, FIELD(filters), "FILTER",
     "keep only the hits of the -e before that match, such as 'prev_pid == 12'"},
    {'M', "metrics", OPTION_STRINGS, FIELD(metrics), "METRICS",
     "sample the events that these metrics need, such as ipc,l2_mpki"},
    {'F', "freq", OPTION_STRING, FIELD(frequency), "HZ", "samples a second, or max (default 4000)"},
    {'c', "count", OPTION_STRING, FIELD(period), "N", "sample every N events instead"},
    {0, "board", OPTION_STRING, FIELD(board), "NAME|FILE",
     "take this to be the board, whatever the device tree says"},
    {0},
};

const struct option_spec sampling_stack_options[] = {
    {'g', "stacks", OPTION_FLAG, FIELD(wants_stacks), NULL, "take call stacks, unwound here"},
    {0, "call-graph", OPTION_STRING, FIELD(call_graph), "MODE",
     "dwarf (as -g), dwarf,SIZE to copy less of the stack, or fp for frame pointers"},
    {0},
};

const struct option_spec sampling_ring_options[] = {
    {'m', "mmap-pages", OPTION_STRING, FIELD(ring_size), "SIZE",
     "each CPU's ring, in pages or with a unit, such as 4M"},
    {0},
};

static int parse_rate(const struct sampling_request *request, struct sampling_options *sampling,
                      struct error *err)
{
    const char *frequency = request->frequency, *period = request->period;

    if (frequency && period)
        return error_usage(err, "-F and -c both set the rate: give one of them");
    if (frequency && strcasecmp(frequency, "max") == 0)
        sampling->frequency = UINT64_MAX;
    else if (frequency &&
             !(number_parse_u64(frequency, &sampling->frequency) && sampling->frequency))
        return error_usage(err, "-F takes a number above 0 or max, not '%s'", frequency);
    if (period && !(number_parse_u64(period, &sampling->period) && (int64_t)sampling->period > 0))
        return error_usage(err, "-c takes a number above 0, not '%s'", period);
    return 0;
}

static int parse_call_graph(const char *text, struct sampling_options *sampling, struct error *err)
{
    AUTO_FREE char *mode = string_copy(text);
    char *size_text = mode;
    uint64_t size = 0;

    strsep(&size_text, ",");
    if (strcasecmp(mode, "fp") == 0 && !size_text)
        sampling->call_graph = CALL_GRAPH_FRAME_POINTERS;
    else if (strcasecmp(mode, "no") == 0 && !size_text)
        sampling->call_graph = CALL_GRAPH_NONE;
    else if (strcasecmp(mode, "dwarf") == 0)
        sampling->call_graph = CALL_GRAPH_UNWIND;
    else
        return error_usage(err, "--call-graph takes dwarf, dwarf,SIZE, fp or no, not '%s'", text);
    if (size_text && !(number_parse_size(size_text, &size) && size && size <= 64 * KIB))
        return error_usage(err, "a copy of the stack is from 8 to %d bytes, not '%s'",
                           STACK_COPY_LIMIT, size_text);
    sampling->stack_size = size < STACK_COPY_LIMIT ? (uint32_t)ALIGN_UP(size, 8) : STACK_COPY_LIMIT;
    return 0;
}

/* As in perf, a bare number is pages, and the size is rounded up to a power of two. */
static int parse_ring_size(const char *text, size_t *size, struct error *err)
{
    uint64_t bytes = 0;

    if (number_parse_u64(text, &bytes) && bytes <= LARGEST_RING)
        bytes *= SYSTEM_PAGE_SIZE;
    else
        number_parse_size(text, &bytes);
    if (!bytes || bytes > LARGEST_RING)
        return error_usage(err, "-m takes a number of pages or a size of up to %s, not '%s'",
                           format_size(LARGEST_RING).text, text);
    for (*size = SYSTEM_PAGE_SIZE; *size < bytes;)
        *size *= 2;
    return 0;
}

int sampling_request_parse(const struct sampling_request *request, struct source_options *options,
                           struct error *err)
{
    int status = parse_rate(request, &options->sampling, err);

    options->sampling.needs_ratios = request->metrics.count;
    if (request->wants_stacks)
        options->sampling.call_graph = CALL_GRAPH_UNWIND;
    if (!status && request->call_graph)
        status = parse_call_graph(request->call_graph, &options->sampling, err);
    if (!status && request->ring_size)
        status = parse_ring_size(request->ring_size, &options->ring_size, err);
    return status;
}

int sampling_request_events(const struct sampling_request *request, const char *default_events,
                            struct event_list *events, struct error *err)
{
    int status = event_list_parse_all(events, &request->events, &request->filters, err);

    status = status ?: metric_events_add(events, &request->metrics, err);
    events->is_default = !events->events.count;
    if (!status && events->is_default)
        status = event_list_parse(events, default_events, err);
    return status ?: trace_events_add_tail_returns(events, err);
}
