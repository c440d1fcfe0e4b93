#include "capture/format/call_records.h"

const char *const call_event_names[CALL_EVENT_COUNT] = {"calls", "calls:function", "calls:time",
                                                        "calls:slow", "calls:timeline"};

void call_records_describe(struct capture *capture, bool is_timed)
{
    for (unsigned index = 0; index < (is_timed ? CALL_EVENT_COUNT : CALL_TIMES); index++) {
        uint64_t fields = PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN |
                          (index == CALL_COUNT ? 0 : PERF_SAMPLE_RAW);

        capture_add_own_event(capture, call_event_names[index],
                              (struct perf_event_attr){.sample_type = fields});
    }
    capture_add_fact(capture, FACT_CALLS, is_timed ? CALLS_ARE_TIMED : CALLS_ARE_COUNTED);
}

void call_function_encode(enum call_coverage coverage, const char *reason, struct buffer *raw)
{
    buffer_put_varint(raw, coverage);
    buffer_put_string(raw, reason);
}

void call_times_encode(const struct call_times *times, struct buffer *raw)
{
    buffer_put_varint(raw, times->calls);
    buffer_put_varint(raw, times->total);
    buffer_put_varint(raw, times->least);
    buffer_put_varint(raw, times->most);
}

void call_bucket_encode(uint64_t limit, uint64_t count, struct buffer *raw)
{
    buffer_put_varint(raw, limit);
    buffer_put_varint(raw, count);
}

/* The duration is stored plus one, so that the padding is no span. */
void call_span_encode(struct call_span span, struct call_span *last, struct buffer *raw)
{
    buffer_put_varint(raw, span.duration + 1);
    buffer_put_varint(raw, zigzag_encode(span.function - last->function));
    buffer_put_varint(raw, zigzag_encode(span.start - last->start));
    *last = span;
}

bool call_span_decode(struct cursor *raw, struct call_span *last)
{
    last->duration = cursor_varint(raw) - 1;
    last->function += zigzag_decode(cursor_varint(raw));
    last->start += zigzag_decode(cursor_varint(raw));
    return last->duration != UINT64_MAX && !raw->overrun;
}
