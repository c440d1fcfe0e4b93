#include "capture/capture.h"

#include <inttypes.h>
#include <time.h>

#include "base/number.h"

void capture_add_fact(struct capture *capture, const char *key, const char *format, ...)
{
    const char *value = ARENA_FORMAT_ARGUMENTS(&capture->arena, format);
    vec_push(&capture->facts, (struct fact){arena_string(&capture->arena, key), value});
}

void capture_set_fact_number(struct capture *capture, const char *key, uint64_t number)
{
    vec_each (fact, &capture->facts) {
        if (strcmp(fact->key, key) == 0) {
            fact->value = arena_format(&capture->arena, "%" PRIu64, number);
            return;
        }
    }
    capture_add_fact(capture, key, "%" PRIu64, number);
}

const char *capture_fact(const struct capture *capture, const char *key)
{
    vec_each (fact, &capture->facts) {
        if (strcmp(fact->key, key) == 0)
            return fact->value;
    }
    return NULL;
}

uint64_t capture_fact_number(const struct capture *capture, const char *key)
{
    const char *text = capture_fact(capture, key);
    uint64_t number;

    return text && number_parse_u64(text, &number) ? number : 0;
}

const struct arch_ops *capture_arch(const struct capture *capture)
{
    const char *name = capture_fact(capture, FACT_ARCH);

    return name ? arch_by_name(name) : NULL;
}

/* For recorders that store no names. */
static const char *name_from_attr(struct arena *arena, const struct perf_event_attr *attr)
{
    static const char *const hardware[] = {
        "cycles",
        "instructions",
        "cache-references",
        "cache-misses",
        "branches",
        "branch-misses",
        "bus-cycles",
        "stalled-cycles-frontend",
        "stalled-cycles-backend",
        "ref-cycles",
    };
    static const char *const software[] = {
        "cpu-clock",    "task-clock",   "page-faults",      "context-switches", "cpu-migrations",
        "minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy",
    };
    uint64_t config = attr->config;

    /* The upper half of a hardware event's config chooses the PMU. */
    if (attr->type == PERF_TYPE_HARDWARE && (uint32_t)config < COUNT_OF(hardware))
        return hardware[(uint32_t)config];
    if (attr->type == PERF_TYPE_SOFTWARE && config < COUNT_OF(software))
        return software[config];
    if (attr->type == PERF_TYPE_RAW)
        return arena_format(arena, "r%" PRIx64, config);
    return arena_format(arena, "type%u/config=0x%" PRIx64 "/", attr->type, config);
}

struct capture_event *capture_add_event(struct capture *capture, const void *attr, size_t size)
{
    struct capture_event *event = arena_alloc(&capture->arena, sizeof(*event));

    memcpy(&event->attr, attr, MIN(size, sizeof(event->attr)));
    event->attr.size = sizeof(event->attr);
    sample_layout_init(&event->layout, &event->attr);
    event->index = (uint32_t)capture->events.count;
    event->name = name_from_attr(&capture->arena, &event->attr);
    vec_push(&capture->events, event);
    return event;
}

void capture_add_event_id(struct capture *capture, struct capture_event *event, uint64_t id)
{
    struct map_entry *entry = map_put(&capture->event_by_id, id);

    if (!entry->pointer) {
        entry->pointer = event;
        vec_push(&event->ids, id);
    }
}

void capture_add_own_event(struct capture *capture, const char *name, struct perf_event_attr attr)
{
    const bool is_first = !capture->events.count;

    attr.type = PERF_TYPE_SOFTWARE;
    attr.size = sizeof(attr);
    attr.config = PERF_COUNT_SW_BPF_OUTPUT;
    attr.sample_period = 1;
    attr.sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID;
    attr.read_format = PERF_FORMAT_ID;
    attr.exclude_kernel = attr.sample_id_all = 1;
    attr.use_clockid = is_first || capture->events.items[0]->attr.use_clockid;
    attr.clockid = attr.use_clockid ? CLOCK_MONOTONIC : 0;
    attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = is_first;

    struct capture_event *event = capture_add_event(capture, &attr, sizeof(attr));

    capture_add_event_id(capture, event, event->index + 1);
    event->name = name;
}

bool capture_event_is_clock(const struct capture_event *event)
{
    return event->attr.type == PERF_TYPE_SOFTWARE &&
           (event->attr.config == PERF_COUNT_SW_CPU_CLOCK ||
            event->attr.config == PERF_COUNT_SW_TASK_CLOCK);
}

bool capture_event_is_cycles(const struct capture_event *event)
{
    return (event->attr.type == PERF_TYPE_HARDWARE &&
            (uint32_t)event->attr.config == PERF_COUNT_HW_CPU_CYCLES) ||
           (event->canonical && strcmp(event->canonical, "cpu_cycles") == 0);
}

void capture_free(struct capture *capture)
{
    vec_each (event, &capture->events)
        vec_free(&(*event)->ids);
    vec_free(&capture->events);
    vec_free(&capture->facts);
    map_free(&capture->event_by_id);
    module_table_free(&capture->modules);
    arena_free(&capture->arena);
    *capture = (struct capture){0};
}

bool capture_may_show_waits(const struct capture *capture)
{
    return vec_any(event, &capture->events,
                   (*event)->attr.type == PERF_TYPE_TRACEPOINT || (*event)->attr.context_switch);
}
