#include "event/event_list.h"

struct event *event_list_add(struct event_list *list, const char *name, enum event_kind kind,
                             const struct perf_event_attr *attr)
{
    name = arena_string(&list->arena, name);

    struct event *event = vec_push(
        &list->events,
        (struct event){.name = name, .modifiers = "", .kind = kind, .unit = "", .scale = 1});

    vec_push(&event->encodings, (struct event_encoding){.cluster = NO_CLUSTER,
                                                        .cpus = list->topology->online,
                                                        .attr = *attr,
                                                        .canonical = name});
    return event;
}

void event_list_drop_last(struct event_list *list)
{
    vec_free(&vec_last(&list->events)->encodings);
    list->events.count--;
}

void event_list_free(struct event_list *list)
{
    while (list->events.count)
        event_list_drop_last(list);
    vec_free(&list->events);
    probe_group_close(&list->probes);
    arena_free(&list->arena);
}
