#include "record/waits/wait_sample.h"

#include <stdio.h>

#include "record/events/sampling_plan.h"

enum {
    HAS_TIMEOUT = 1,
    OWNER_HAS_ENDED = 2,
    STORED_ARGUMENTS = 3,
};

void wait_sample_add_event(struct capture *capture)
{
    const struct perf_event_attr attr = {
        .sample_type = COMMON_SAMPLE_FIELDS | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW |
                       PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = arch_running_kernel()->sampled_registers,
        .sample_stack_user = STACK_COPY_LIMIT};

    if (capture->events.count)
        capture_set_fact_number(capture, FACT_FIRST_AUXILIARY_EVENT, capture->events.count);
    capture_add_own_event(capture, STACK_DUMP_EVENT, attr);
}

void wait_sample_encode(const struct wait_sample *sample, struct buffer *raw)
{
    const struct thread_wait *wait = &sample->wait;
    const uint64_t numbers[] = {(uint8_t)wait->state,
                                wait->kind,
                                wait->has_timeout * HAS_TIMEOUT |
                                    wait->owner_has_ended * OWNER_HAS_ENDED,
                                (uint32_t)wait->owner,
                                wait->deadlock,
                                (uint32_t)(wait->descriptor + 1),
                                wait->address};
    const char *const strings[] = {wait->comm,    wait->call,       wait->detail,
                                   wait->channel, sample->variable, sample->missing};

    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        buffer_put_varint(raw, numbers[i]);

    /* Only a futex's arguments are kept: those of other calls are the program's data. */
    for (size_t i = 0; i < STORED_ARGUMENTS; i++)
        buffer_put_varint(raw, wait->address ? wait->arguments[i] : 0);
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        buffer_put_string(raw, strings[i]);
}

bool wait_sample_decode(const struct record *record, struct wait_sample *sample)
{
    if (record->type != PERF_RECORD_SAMPLE || !capture_event_is_stack_dump(record->event))
        return false;

    struct cursor raw = cursor_over(record->sample.raw, record->sample.raw_size);
    struct thread_wait *wait = &sample->wait;
    char state = (char)cursor_varint(&raw);
    uint64_t kind = cursor_varint(&raw), flags = cursor_varint(&raw);

    *wait = thread_wait_blank(record->tid, state);
    wait->kind = kind < WAIT_KIND_COUNT ? (enum wait_kind)kind : WAIT_UNKNOWN;
    wait->has_timeout = flags & HAS_TIMEOUT;
    wait->owner_has_ended = flags & OWNER_HAS_ENDED;
    wait->owner = (int)cursor_varint(&raw);
    wait->deadlock = (unsigned)cursor_varint(&raw);
    wait->descriptor = (int)(cursor_varint(&raw) - 1);
    wait->address = cursor_varint(&raw);
    for (size_t i = 0; i < STORED_ARGUMENTS; i++)
        wait->arguments[i] = cursor_varint(&raw);
    snprintf(wait->comm, sizeof(wait->comm), "%s", cursor_string(&raw));
    wait->call = cursor_string(&raw);
    wait->detail = cursor_string(&raw);
    wait->channel = cursor_string(&raw);
    sample->variable = cursor_string(&raw);
    sample->missing = cursor_string(&raw);
    return !raw.overrun;
}
