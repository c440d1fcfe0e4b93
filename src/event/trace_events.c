#include "event/trace_events.h"

#include <linux/hw_breakpoint.h>

#include "arch/arch.h"
#include "base/number.h"
#include "base/text.h"
#include "capture/probe_fields.h"
#include "event/probe/probe_point.h"

#define WATCHPOINT_PREFIX "mem:"
#define GLOB_SIGNS "*?["
#define MOST_MODIFIERS 3

static const struct probe_kind {
    const char *prefix;
    bool is_user;
    bool is_return;
} probe_kinds[] = {
    {"kprobe:", false, false},
    {"kretprobe:", false, true},
    {"uprobe:", true, false},
    {"uretprobe:", true, true},
};

static const struct probe_kind *probe_kind_of(const char *text)
{
    return array_find(kind, probe_kinds, text_starts_with(text, kind->prefix));
}

bool trace_event_claims(const char *text)
{
    const char *colon = strchr(text, ':');

    /* cycles:x is more likely a mistyped modifier than a tracepoint. */
    return colon &&
           (strlen(colon + 1) > MOST_MODIFIERS || strpbrk(text, GLOB_SIGNS) ||
            probe_kind_of(text) || text_starts_with(text, WATCHPOINT_PREFIX) || tracefs_has(text));
}

bool trace_event_is_unfinished(const char *text, size_t length)
{
    const struct probe_kind *kind = probe_kind_of(text);

    if (!kind)
        return false;

    size_t start = strlen(kind->prefix);

    return length < start || (kind->is_user && !memchr(text + start, ':', length - start));
}

/* `shown` is what the event is called. */
static int add_event(struct event_list *list, const char *name, const char *shown,
                     struct error *err)
{
    struct tracepoint tracepoint;
    int status = tracefs_describe(name, &list->arena, &tracepoint, err);

    if (status)
        return status;

    struct perf_event_attr attr = {.type = PERF_TYPE_TRACEPOINT, .config = tracepoint.id};
    struct event *event = event_list_add(list, shown, EVENT_TRACE, &attr);

    event->needs_kernel = true;
    event->tracepoint = tracepoint;
    return 0;
}

/* Appends a return probe's companions of one kind, called NAME/tail or NAME/exitN. */
static int add_companions(struct event_list *list, size_t index, enum probe_companion kind,
                          struct error *err)
{
    const struct event owner = list->events.items[index];
    struct probe probe = {.group = owner.tracepoint.system, .name = owner.tracepoint.name};
    int status = 0;

    if (!owner.tracepoint.format || !strstr(owner.tracepoint.format, " " PROBE_FIELD_EXIT))
        return 0;
    for (unsigned number = 0; !status; number++) {
        struct probe companion = probe_companion(&probe, kind, number, &list->arena);
        const char *name = arena_format(&list->arena, "%s:%s", companion.group, companion.name);

        if (!tracefs_has(name))
            break;
        status = add_event(list, name,
                           kind == COMPANION_TAIL
                               ? arena_format(&list->arena, "%s/tail", owner.name)
                               : arena_format(&list->arena, "%s/exit%u", owner.name, number + 2),
                           err);
    }
    return status;
}

/* Another tool may have defined a uretprobe. It does no harm until it is switched on. */
static int refuse_kernels_return_probe(const struct tracepoint *tracepoint, struct arena *arena,
                                       struct error *err)
{
    AUTO_FREE probe_vec probes = {0};
    int status = strstr(tracepoint->format, "__probe_func") ? probes_list(arena, &probes, err) : 0;

    vec_each (probe, &probes) {
        if (!probe->is_user || strcmp(probe->group, tracepoint->system) != 0 ||
            strcmp(probe->name, tracepoint->name) != 0)
            continue;
        error_set(err, ENOTSUP,
                  "%s:%s replaces return addresses, which aborts a program that throws "
                  "an exception or is written in Go",
                  probe->group, probe->name);
        return error_remedy(
            err,
            "Delete it with `perch probe --del %s:%s`, and add it again with `perch "
            "probe -x FILE FUNCTION%%return`.",
            probe->group, probe->name);
    }
    return status;
}

static int add_tracepoint(struct event_list *list, const char *name, const char *shown,
                          struct error *err)
{
    return add_event(list, name, shown, err)
               ?: refuse_kernels_return_probe(&vec_last(&list->events)->tracepoint, &list->arena, err)
               ?: add_companions(list, list->events.count - 1, COMPANION_EXIT, err);
}

int trace_events_add_tail_returns(struct event_list *list, struct error *err)
{
    int status = 0;

    for (size_t i = 0, count = list->events.count; !status && i < count; i++) {
        size_t first = list->events.count;

        status = add_companions(list, i, COMPANION_TAIL, err);
        if (list->events.count == first || !list->events.items[i].filter)
            continue;
        for (size_t added = first; added < list->events.count; added++)
            list->events.items[added].filter = list->events.items[i].filter;

        /* There is no result yet at a tail call, so a filter on the result must let it through. */
        if (probes_share_events())
            list->events.items[i].filter =
                arena_format(&list->arena, "(%s) || " PROBE_FIELD_EXIT " == %u",
                             list->events.items[i].filter, probe_exit_code(PLACE_TAIL_CALL, 0));
    }
    return status;
}

static int refuse_tracepoint(const char *pattern, struct arena *arena, struct error *err)
{
    struct suggestion suggestion = {.typed = pattern};
    AUTO_FREE string_vec names = {0};

    tracefs_list("*", arena, &names, err);
    vec_each (name, &names)
        suggestion_offer(&suggestion, *name);
    error_usage(err, "this kernel has no tracepoint %s", pattern);
    if (suggestion.best)
        return error_remedy(err, "Did you mean %s? `perch list tracepoint` shows them all.",
                            suggestion.best);
    return error_remedy(err,
                        "`perch list tracepoint` shows them. A module's come when it is loaded.");
}

static int parse_tracepoints(struct event_list *list, const char *pattern, struct error *err)
{
    AUTO_FREE string_vec names = {0};
    size_t first = list->events.count;
    int status = tracefs_list(pattern, &list->arena, &names, err);

    if (status)
        error_context(err, "%s", pattern);
    else if (!names.count)
        status = refuse_tracepoint(pattern, &list->arena, err);
    vec_each (name, &names)
        status = status ?: add_tracepoint(list, *name, *name, err);
    for (size_t i = first; names.count > 1 && i < list->events.count; i++)
        list->events.items[i].is_from_wildcard = true;
    return status;
}

static int parse_probe(struct event_list *list, const struct probe_kind *kind, const char *text,
                       struct error *err)
{
    struct probe probe = {.is_return = kind->is_return};
    char *point = arena_string(&list->arena, text + strlen(kind->prefix));
    const char *binary = kind->is_user ? strsep(&point, ":") : NULL;

    if (!point || (binary && !*binary))
        return error_usage(err, "'%s' is not of the form %sPATH:FUNCTION", text, kind->prefix);

    int status = probe_point_add(&list->probes, binary, point, &list->arena, &probe, err);

    return status
               ?: add_tracepoint(list, arena_format(&list->arena, "%s:%s", probe.group, probe.name),
                                 text, err);
}

static int parse_watchpoint(struct event_list *list, const char *text, struct error *err)
{
    AUTO_FREE char *copy = string_copy(text + strlen(WATCHPOINT_PREFIX));
    char *access = copy;
    char *length_text = strsep(&access, ":");
    const char *address_text = strsep(&length_text, "/");
    struct perf_event_attr attr = {.type = PERF_TYPE_BREAKPOINT};
    uint64_t address, length = 0;

    if (!access)
        access = "rw";

    bool is_execution = strcmp(access, "x") == 0;

    if (!number_parse_u64(address_text, &address) ||
        (length_text && !number_parse_u64(length_text, &length)) || !*access ||
        (!is_execution && access[strspn(access, "rw")]))
        return error_usage(err, "'%s' is not of the form mem:0xADDRESS[/LENGTH][:r|w|rw|x]", text);
    if (!length_text)
        length = is_execution ? arch_running_kernel()->breakpoint_size : HW_BREAKPOINT_LEN_4;
    if (!length || length > HW_BREAKPOINT_LEN_8 || length & (length - 1) ||
        (!is_execution && address % length))
        return error_usage(err,
                           "%s: a watchpoint covers 1, 2, 4 or 8 aligned bytes, as in "
                           "mem:0x1002/2:w",
                           text);
    attr.bp_addr = address;
    attr.bp_len = length;
    attr.bp_type = (is_execution ? HW_BREAKPOINT_X : 0) |
                   (strchr(access, 'r') ? HW_BREAKPOINT_R : 0) |
                   (strchr(access, 'w') ? HW_BREAKPOINT_W : 0);
    event_list_add(list, text, EVENT_TRACE, &attr);
    return 0;
}

int trace_event_parse(struct event_list *list, const char *text, struct error *err)
{
    if (probe_kind_of(text))
        return parse_probe(list, probe_kind_of(text), text, err);
    if (text_starts_with(text, WATCHPOINT_PREFIX))
        return parse_watchpoint(list, text, err);
    return parse_tracepoints(list, text, err);
}
