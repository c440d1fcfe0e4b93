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

    /* Those of other calls are the program's data, which a capture does not keep. */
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
    uint64_t numbers[7 + STORED_ARGUMENTS];
    const char *strings[6];

    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        numbers[i] = cursor_varint(&raw);
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        strings[i] = cursor_string(&raw);
    *sample = (struct wait_sample){
        .wait = {.tid = record->tid,
                 .state = (char)numbers[0],
                 .kind = numbers[1] < WAIT_KIND_COUNT ? (enum wait_kind)numbers[1] : WAIT_UNKNOWN,
                 .has_timeout = numbers[2] & HAS_TIMEOUT,
                 .owner_has_ended = numbers[2] & OWNER_HAS_ENDED,
                 .owner = (int)numbers[3],
                 .deadlock = (unsigned)numbers[4],
                 .descriptor = (int)(numbers[5] - 1),
                 .address = numbers[6],
                 .arguments = {numbers[7], numbers[8], numbers[9]},
                 .call = strings[1],
                 .detail = strings[2],
                 .channel = strings[3]},
        .variable = strings[4],
        .missing = strings[5]};
    snprintf(sample->wait.comm, sizeof(sample->wait.comm), "%s", strings[0]);
    return !raw.overrun;
}
