#include "count/import/perf_event_name.h"

#include <linux/perf_event.h>

#include "base/text.h"
#include "event/generic.h"
#include "hardware/cluster.h"

#define MODIFIER_LETTERS "ukhigpsdwebr"

/* Cuts off ":uk", and returns "uk". The colon of a tracepoint stays. */
static const char *cut_modifiers(char *event)
{
    char *colon = strrchr(event, ':');

    if (!colon || colon[1 + strspn(colon + 1, MODIFIER_LETTERS)])
        return "";
    *colon = '\0';
    return colon + 1;
}

struct perf_event_name perf_event_name_split(const char *text, struct arena *arena)
{
    char *event = text_lower(arena_copy(arena, text, strcspn(text, "#")));
    struct perf_event_name name = {.pmu = "", .modifiers = ""};
    struct generic_event generic;

    if (strchr(event, '/')) {
        name.pmu = strsep(&event, "/");

        char *rest = event;

        strsep(&rest, "/");
        name.modifiers = rest ? rest + (*rest == ':') : "";
    }
    if (!*name.modifiers)
        name.modifiers = cut_modifiers(event);
    /* Linux 2.6 put the unit in the name. */
    if (text_ends_with(event, "-clock-msecs"))
        event[strlen(event) - strlen("-msecs")] = '\0';
    name.event = event;
    if (generic_event_find(event, arena, &generic)) {
        name.event = generic.name;
        name.is_software = generic.type == PERF_TYPE_SOFTWARE;
        name.is_clock = text_ends_with(generic.name, "-clock");
    }

    bool has_user = strchr(name.modifiers, 'u'), has_kernel = strchr(name.modifiers, 'k');

    name.mode = has_user == has_kernel ? MODE_ALL : has_user ? MODE_USER : MODE_KERNEL;
    name.is_on_core = !name.is_software && (!*name.pmu || pmu_has_core_name(name.pmu));
    return name;
}

const struct core_event *perf_event_name_find(const struct perf_event_name *name,
                                              const struct core *core)
{
    const char *code =
        text_starts_with(name->event, "event=") || text_starts_with(name->event, "config=")
            ? strchr(name->event, '=') + 1
            : NULL;
    uint64_t number;

    if (!name->is_on_core || strchr(name->event, ':'))
        return NULL;
    if (code && number_parse_u64(code, &number))
        return core_find_code(core, number);
    return core_find_spelling(core, code ?: name->event);
}
