#include "feature/script/script_fields.h"

#include <strings.h>

#include "base/text.h"

/* In the order of enum script_field. */
static const char *const field_names[] = {"comm",   "pid",    "tid",   "cpu",    "time",
                                          "period", "event",  "trace", "addr",   "ip",
                                          "sym",    "symoff", "dso",   "srcline"};

static int refuse_field(const char *word, struct error *err)
{
    AUTO_FREE struct buffer names = {0};

    for (size_t i = 0; i < COUNT_OF(field_names); i++)
        buffer_print(&names, "%s%s", i ? ", " : "", field_names[i]);
    error_usage(err, "--fields does not know '%s'", word);
    return error_remedy(err, "It takes %s.", buffer_text(&names));
}

static unsigned field_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(field_names); i++) {
        if (strcasecmp(name, field_names[i]) == 0)
            return 1U << i;
    }
    return 0;
}

static int parse_list(struct field_choice *choice, const char *text, struct error *err)
{
    AUTO_FREE char *copy = string_copy(text);
    struct field_choice whole = {.dropped = ~0U};
    bool has_changes = false;
    char *rest;

    for (char *word = strtok_r(copy, ", ", &rest); word; word = strtok_r(NULL, ", ", &rest)) {
        bool is_change = *word == '+' || *word == '-';
        unsigned field = field_named(word + is_change);

        if (!field)
            return refuse_field(word + is_change, err);
        has_changes |= is_change;
        if (*word == '-')
            *choice = (struct field_choice){choice->named & ~field, choice->dropped | field};
        else
            (is_change ? choice : &whole)->named |= field;
    }
    if (has_changes && whole.named)
        return error_usage(err, "--fields takes a whole list, or changes with + and -, not both");
    if (!has_changes)
        *choice = whole;
    return 0;
}

int script_fields_parse(struct script_fields *fields, const char *text, struct error *err)
{
    static const char *const prefixes[SCRIPT_KIND_COUNT] = {"hw:", "sw:", "trace:", "raw:"};
    int status = 0;

    for (size_t kind = 0; kind < SCRIPT_KIND_COUNT; kind++) {
        if (text_starts_with(text, prefixes[kind]))
            return parse_list(&fields->by_kind[kind], text + strlen(prefixes[kind]), err);
    }
    if (!text[strspn(text, ", ")])
        return error_usage(err, "--fields names no field");
    for (size_t kind = 0; !status && kind < SCRIPT_KIND_COUNT; kind++)
        status = parse_list(&fields->by_kind[kind], text, err);
    return status;
}

bool script_fields_asks_for(const struct script_fields *fields, enum script_field field)
{
    unsigned named = 0;

    for (size_t kind = 0; kind < SCRIPT_KIND_COUNT; kind++)
        named |= fields->by_kind[kind].named;
    return named & field;
}

static unsigned fields_lacking(const struct capture_event *event)
{
    uint64_t sampled = event->attr.sample_type;

    return (sampled & PERF_SAMPLE_CPU ? 0 : SCRIPT_CPU) |
           (sampled & PERF_SAMPLE_TIME ? 0 : SCRIPT_TIME) |
           (sampled & PERF_SAMPLE_ADDR ? 0 : SCRIPT_ADDR);
}

int script_fields_check(const struct script_fields *fields, const struct capture *capture,
                        struct error *err)
{
    unsigned lacking = ~0U;

    vec_each (event, &capture->events)
        lacking &= fields_lacking(*event);
    for (size_t i = 0; i < COUNT_OF(field_names); i++) {
        if (lacking & 1U << i && script_fields_asks_for(fields, 1U << i)) {
            error_set(err, ENODATA, "the capture's samples do not have the field '%s'",
                      field_names[i]);
            return error_remedy(err, "Leave it out of --fields.");
        }
    }
    return 0;
}

static enum script_event_kind kind_of(const struct capture_event *event)
{
    switch (event->attr.type) {
    case PERF_TYPE_HARDWARE:
    case PERF_TYPE_HW_CACHE:
        return SCRIPT_HARDWARE;
    case PERF_TYPE_SOFTWARE:
        return SCRIPT_SOFTWARE;
    case PERF_TYPE_TRACEPOINT:
        return SCRIPT_TRACEPOINT;
    default:
        return SCRIPT_RAW;
    }
}

unsigned script_fields_of(const struct script_fields *fields, const struct capture_event *event,
                          bool shows_stack)
{
    enum script_event_kind kind = kind_of(event);
    const struct field_choice *choice = &fields->by_kind[kind];
    unsigned defaults = SCRIPT_COMM | SCRIPT_TID | SCRIPT_CPU | SCRIPT_TIME | SCRIPT_EVENT;

    defaults |= kind == SCRIPT_TRACEPOINT ? SCRIPT_TRACE : SCRIPT_PERIOD;
    if (kind != SCRIPT_TRACEPOINT || shows_stack)
        defaults |= SCRIPT_IP | SCRIPT_SYM | SCRIPT_SYMOFF | SCRIPT_DSO;
    return ((defaults & ~choice->dropped) | choice->named) & ~fields_lacking(event);
}
