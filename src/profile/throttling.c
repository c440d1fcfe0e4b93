#include "profile/throttling.h"

#include "base/cpu_list.h"

/* A little over the longest tick. A pause can end unannounced, when its thread leaves the CPU. */
#define LONGEST_PAUSE_NS (11 * NS_PER_MS)

/* The sample that caused a pause follows its record within this time. */
#define CAUSE_DELAY_NS (10 * NS_PER_US)

enum {
    EVENTS_FOLLOWED = 16 /* more are never on the counters together */
};

struct pause {
    const struct capture_event *event;
    uint64_t start;
    bool awaits_cause;
};

struct cpu_pauses {
    struct pause open[EVENTS_FOLLOWED];
    size_t count;
    uint64_t in_step_until;
};

static bool is_counted_by_core(const struct capture_event *event)
{
    uint32_t type = event->attr.type;

    return type != PERF_TYPE_SOFTWARE && type != PERF_TYPE_TRACEPOINT &&
           type != PERF_TYPE_BREAKPOINT;
}

/* Cycles tick evenly whatever the program does, so throttling them affects all code alike. */
static bool is_clock(const struct capture_event *event)
{
    return capture_event_is_cycles(event) && !event->attr.exclude_user;
}

/* NULL for a leader that reads its group: its samples carry all counts, so none are missed. */
static struct cpu_pauses *pauses_of(struct throttling *throttling, const struct record *record)
{
    size_t cpu = record->cpu > 0 && record->cpu < CPU_LIST_LIMIT ? (size_t)record->cpu : 0;

    if (record->event->attr.sample_type & PERF_SAMPLE_READ)
        return NULL;
    vec_extend(&throttling->cpus, cpu + 1);

    struct cpu_pauses *pauses = &throttling->cpus.items[cpu];

    for (size_t i = pauses->count; i--;) {
        if (record->time - pauses->open[i].start > LONGEST_PAUSE_NS)
            pauses->open[i] = pauses->open[--pauses->count];
    }
    return pauses;
}

static struct pause *find_pause(struct cpu_pauses *pauses, const struct capture_event *event)
{
    return items_find(pause, pauses->open, pauses->count, pause->event == event);
}

uint64_t throttling_see(struct throttling *throttling, const struct record *record)
{
    struct cpu_pauses *pauses = pauses_of(throttling, record);
    struct pause *own = pauses ? find_pause(pauses, record->event) : NULL;
    uint64_t length = own ? record->time - own->start : 0;

    if (own)
        *own = pauses->open[--pauses->count];
    if (!pauses || record->type != PERF_RECORD_THROTTLE || pauses->count == EVENTS_FOLLOWED)
        return length;

    /* Two paused events start again in step, so the samples of one no longer fall at random. */
    for (size_t i = 0; i < pauses->count; i++) {
        if (is_counted_by_core(record->event) && is_counted_by_core(pauses->open[i].event))
            pauses->in_step_until = record->time + 2 * LONGEST_PAUSE_NS;
    }
    pauses->open[pauses->count++] = (struct pause){record->event, record->time, true};
    return length;
}

enum sample_pairing throttling_judge(struct throttling *throttling, const struct record *sample)
{
    struct cpu_pauses *pauses = throttling->cpus.count ? pauses_of(throttling, sample) : NULL;
    enum sample_pairing pairing = SAMPLE_PAIRED;

    for (size_t i = pauses ? pauses->count : 0; i--;) {
        struct pause *pause = &pauses->open[i];
        bool is_own = pause->event == sample->event;
        bool is_cause = is_own ? pause->awaits_cause : sample->time - pause->start < CAUSE_DELAY_NS;

        if (!is_counted_by_core(pause->event))
            continue;
        if (!is_clock(pause->event))
            pairing = SAMPLE_UNPAIRED;
        else if (!is_cause)
            pairing = MAX(pairing, SAMPLE_WITHOUT_CYCLES);
        pause->awaits_cause &= !is_own;

        /* Another thread's event has taken its place. This sample spans the time in between. */
        if (is_own && !is_cause)
            *pause = pauses->open[--pauses->count];
    }
    return pairing != SAMPLE_PAIRED && sample->time < pauses->in_step_until ? SAMPLE_UNPAIRED
                                                                            : pairing;
}

void throttling_free(struct throttling *throttling)
{
    vec_free(&throttling->cpus);
}
