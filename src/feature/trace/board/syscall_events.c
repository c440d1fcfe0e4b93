#include "feature/trace/board/syscall_events.h"

#include "capture/trace_format.h"
#include "event/event.h"

#define EXIT_TRACEPOINT "raw_syscalls:sys_exit"

int syscall_watched_argument(const struct syscall_kind *kind, bool has_path_probes)
{
    int position = MAX(syscall_kind_find(kind, ARGUMENT_SOCKET_ADDRESS),
                       syscall_kind_find(kind, ARGUMENT_FD_PAIR));

    return position >= 0 || has_path_probes ? position : syscall_kind_find(kind, ARGUMENT_PATH);
}

bool syscall_result_is_watched(const struct syscall_kind *kind, bool has_path_probes)
{
    return kind->role == ROLE_PIPE || (kind->role == ROLE_OPEN && !has_path_probes);
}

/* The kernel has each path in a struct filename, whose first member points to the text. */
bool syscall_events_add_path_probes(struct event_list *events)
{
    static const char functions[][20] = {"do_filp_open", "filename_lookup", "filename_create",
                                         "filename_parentat", "__filename_parentat"};
    struct error ignored;
    bool shares_event = probes_share_events();
    struct probe probe = {.group = events->probes.name,
                          .arguments =
                              arena_format(&events->arena, PATH_FIELD "=+0(+0(%%%s)):string",
                                           arch_running_kernel()->argument_registers[1])};

    if (probe_group_open(&events->probes, &ignored) != 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        probe.place = functions[i];
        probe.name = shares_event ? PATH_FIELD : probe.place;

        /* Only the first is needed. Each kernel lacks some of the others. */
        int status = probes_add_place(&probe, &ignored);

        if (!status && (!i || !shares_event))
            status = event_list_parse(
                events, arena_format(&events->arena, "%s:%s", probe.group, probe.name), &ignored);
        if (status && !i)
            return false;
    }
    return true;
}

/* Whether the event needs the call of that name, which is NULL if unknown. */
static bool is_needed(size_t event, const char *name, const struct syscall_choice *choice,
                      bool has_path_probes)
{
    struct syscall_kind kind = syscall_kind_of(name ?: "syscall_");

    if (event == EVENT_WATCHED_ENTER)
        return syscall_watched_argument(&kind, has_path_probes) >= 0;
    if (event == EVENT_WATCHED_EXIT)
        return syscall_result_is_watched(&kind, has_path_probes);
    return syscall_kind_changes_descriptors(&kind) ||
           syscall_choice_takes_name(choice, kind.name) ||
           (!name && vec_any(list, &choice->names, strstr(*list, "syscall_")));
}

bool syscall_event_needs(size_t event, uint32_t index, const struct syscall_choice *choice,
                         const struct syscall_fields *fields)
{
    bool needs = false;

    for (uint32_t abi = 0; abi < fields->kernel->word_size / 4; abi++) {
        const char *name = syscall_name_at(fields->kernel, abi, index);

        needs |= (name || event <= EVENT_EXIT) &&
                 is_needed(event, name, choice, fields->has_path_probes);
    }
    return needs;
}

static const char *make_filter(struct event_list *events, size_t event,
                               const struct syscall_choice *choice,
                               const struct syscall_fields *fields)
{
    AUTO_FREE struct buffer ranges = {0};
    uint32_t lowest = 0;
    int first = -1;

    for (uint32_t i = 0; i <= SYSCALL_NUMBER_COUNT; i++) {
        bool passes = i < SYSCALL_NUMBER_COUNT && syscall_event_needs(event, i, choice, fields);

        if (passes && first < 0)
            first = (int)i;
        if (passes || first < 0)
            continue;

        uint32_t highest = i - 1;

        lowest = ranges.size ? lowest : (uint32_t)first;
        buffer_put_text(&ranges, ranges.size ? "||" : "");
        if (highest >= SYSCALL_FIRST_PRIVATE)
            buffer_print(&ranges, "id>=%d", MIN(first, SYSCALL_FIRST_PRIVATE));
        else
            buffer_print(&ranges, highest > (uint32_t)first ? "(id>=%d&&id<=%u)" : "id==%d", first,
                         highest);
        first = -1;
    }

    /* A sigreturn exits as -1. For the watcher, the lower bound rejects many calls at once. */
    if (event <= EVENT_EXIT)
        return arena_format(&events->arena, "%s||id<0", buffer_text(&ranges));
    return arena_format(&events->arena, "id>=%u&&(%s)%s", lowest, buffer_text(&ranges),
                        event == EVENT_WATCHED_EXIT ? "&&ret>=0" : "");
}

uint32_t syscall_event_offset(const struct event *event, const char *field_name)
{
    AUTO_FREE_WITH(trace_formats_free) struct trace_formats formats = {.are_trusted = true};
    const struct capture_event described = {.attr.sample_type = PERF_SAMPLE_RAW,
                                            .trace_system = event->tracepoint.system,
                                            .trace_format = event->tracepoint.format};
    const struct trace_format *format = trace_format_of(&formats, &described);
    const struct trace_field *field = format ? trace_format_field(format, field_name) : NULL;

    return field ? field->offset : 0;
}

int syscall_events_add(struct event_list *events, const struct syscall_choice *choice,
                       struct syscall_fields *fields, struct error *err)
{
    int status =
        event_list_parse(events, EXIT_TRACEPOINT "," ENTER_TRACEPOINT "," EXIT_TRACEPOINT, err);

    if (status)
        return status;

    const struct event *enter = &events->events.items[EVENT_ENTER];

    *fields = (struct syscall_fields){
        .kernel = arch_running_kernel(),
        .enter_type = (uint16_t)enter->tracepoint.id,
        .number = syscall_event_offset(enter, "id"),
        .arguments = syscall_event_offset(enter, "args"),
        .result = syscall_event_offset(&events->events.items[EVENT_EXIT], "ret")};
    if (!fields->number || !fields->arguments || !fields->result)
        return error_set(err, ENOTSUP,
                         "this kernel's raw_syscalls lack the fields id, args or ret");
    fields->has_path_probes = syscall_events_add_path_probes(events);
    for (size_t i = choice->names.count ? 0 : EVENT_WATCHED_ENTER; i < EVENT_FIRST_PATH; i++)
        events->events.items[i].filter = make_filter(events, i, choice, fields);
    return 0;
}
