#include "hardware/core.h"

#include <ctype.h>
#include <ini.h>
#include <math.h>
#include <strings.h>

#include "base/text.h"
#include "hardware/core_files.h"

/* The code of an inherited event whose number means something else on this core. */
#define NO_CODE UINT64_MAX

/* Real code hardly gets beyond this share of a core's width. */
#define BEST_SHARE_OF_WIDTH 0.75

enum {
    USUAL_EVENT_COUNT = 192,
    USUAL_METRIC_COUNT = 48
};

/* One file being read. The files are compiled in and tested, so faults are not reported. */
struct layer {
    struct core *core;
    bool is_top;              /* the core's own file, not one that it is like */
    const char *formulas_for; /* the metric whose inherited formulas this file has replaced */
    size_t own_events;        /* how many of the core's last events this file has added */
};

/* Ignores letter case. Every run looks up hundreds of names among hundreds of events. */
static uint32_t hash_name(const char *name)
{
    uint32_t hash = 0;

    for (; name && *name; name++)
        hash = hash * 31 + (unsigned char)(*name | ('a' ^ 'A'));
    return hash;
}

static bool is_called(const struct core_event *event, const char *name, uint32_t hash)
{
    return (event->name_hash == hash && strcasecmp(event->name, name) == 0) ||
           (event->other_hash == hash && event->other_name &&
            strcasecmp(event->other_name, name) == 0);
}

/* Arm has moved some names to new numbers, so the row that the core has wins. */
static const struct core_event *find_row(const struct core *core, const char *name)
{
    const struct core_event *found = NULL;
    uint32_t hash = hash_name(name);

    vec_each (event, &core->events) {
        if (!is_called(event, name, hash))
            continue;
        if (!event->absent)
            return event;
        if (!found || event->absent != core->lacking)
            found = event;
    }
    return found;
}

/* `codes` is like "01-08 0c". */
static void set_absent(struct core *core, const char *codes, const char *absent)
{
    for (char *end; *codes; codes = end + strspn(end, " ")) {
        uint64_t first = strtoull(codes, &end, 16);
        uint64_t last = *end == '-' ? strtoull(end + 1, &end, 16) : first;

        if (end == codes)
            return;
        vec_each (event, &core->events) {
            if (event->code >= first && event->code <= last)
                event->absent = absent;
        }
    }
}

static void load_layer(struct core *core, const struct embedded_file *file, bool is_top);

static void read_core_key(const struct layer *layer, const char *key, const char *value)
{
    struct core *core = layer->core;

    if (strcmp(key, "name") == 0 && layer->is_top) {
        core->name = value;
        core->lacking = arena_format(&core->arena, "the %s has no such event", value);
    } else if (strcmp(key, "match") == 0) {
        core->is_known = true;
    } else if (strcmp(key, "numbering") == 0) {
        core->is_arm = true;
    } else if (strcmp(key, "slots") == 0) {
        core->slots = strtod(value, NULL);
    } else if (strcmp(key, "width") == 0) {
        core->width = strtod(value, NULL);
    } else if (strcmp(key, "mispredict_cycles") == 0) {
        core->mispredict_cycles = strtod(value, NULL);
    } else if (strcmp(key, "in_order") == 0) {
        core->is_in_order = strcmp(value, "yes") == 0;
    } else if (strcmp(key, "like") == 0) {
        AUTO_FREE string_vec ids = {0};

        text_split_words(value, &core->arena, &ids);
        vec_each (id, &ids)
            load_layer(core, core_file_by_id(*id), false);
    } else if (strcmp(key, "has") == 0 && strcmp(value, "unknown") == 0) {
        core->is_known = false;
    } else if (strcmp(key, "has") == 0) {
        vec_each (event, &core->events)
            event->absent = core->lacking;
        set_absent(core, value, NULL);
    } else if (strcmp(key, "also_has") == 0) {
        set_absent(core, value, NULL);
    } else if (strcmp(key, "lacks") == 0) {
        set_absent(core, value, core->lacking);
    }
}

/* "load_miss_stall ld_dep_stall" and "e7, cycles stalled on a load that missed" */
static void read_event(struct layer *layer, const char *key, const char *value)
{
    struct core *core = layer->core;
    char *other_name = arena_string(&core->arena, key);
    const char *name = strsep(&other_name, " ");
    const char *meaning = strchrnul(value, ',');
    struct core_event event = {.name = name,
                               .other_name = other_name,
                               .meaning = meaning + strspn(meaning, ", "),
                               .code = strtoull(value, NULL, 16),
                               .by_kernel = text_starts_with(value, "kernel"),
                               .name_hash = hash_name(name),
                               .other_hash = hash_name(other_name)};
    struct core_event *namesake = NULL;

    for (size_t i = 0; i < core->events.count - layer->own_events; i++) {
        struct core_event *inherited = &core->events.items[i];

        if (inherited->name_hash == event.name_hash && strcmp(inherited->name, event.name) == 0) {
            namesake = inherited;
        } else if (inherited->code == event.code && !inherited->by_kernel) {
            inherited->code = NO_CODE;
            inherited->absent = core->lacking;
        }
    }
    if (namesake) {
        *namesake = event;
    } else {
        vec_push(&core->events, event);
        layer->own_events++;
    }
}

static struct core_alias *find_alias(const struct core *core, const char *name)
{
    uint32_t hash = hash_name(name);

    return vec_find(alias, &core->aliases,
                    alias->name_hash == hash && strcasecmp(alias->name, name) == 0);
}

static void read_alias(struct core *core, const char *name, const char *value)
{
    struct core_alias *alias = find_alias(core, name);

    if (!alias)
        alias =
            vec_push(&core->aliases, (struct core_alias){.name = arena_string(&core->arena, name),
                                                         .name_hash = hash_name(name)});
    alias->choices.count = 0;
    text_split_words(value, &core->arena, &alias->choices);
}

static struct rating read_rating(char *text)
{
    char *mark = text + strcspn(text, "+!");
    enum rating_level level = !*mark           ? RATING_FAIR
                              : *mark == '+'   ? RATING_GOOD
                              : mark[1] == '!' ? RATING_SEVERE
                                               : RATING_POOR;

    *mark = '\0';
    return (struct rating){text_trim(text), level};
}

/* "good + < 0.05 < fair < 0.2 < poor !" */
static void read_ratings(struct metric *metric, char *text)
{
    metric->steps.count = 0;
    while (text) {
        struct rating rating = read_rating(strsep(&text, "<"));

        vec_push(&metric->steps,
                 (struct rating_step){rating, text ? strtod(strsep(&text, "<"), NULL) : 0});
    }
}

static void read_metric_key(struct layer *layer, struct metric *metric, const char *key,
                            char *value)
{
    static const struct {
        const char *key;
        size_t offset;
    } texts[] = {
        {"title", offsetof(struct metric, title)},
        {"unit", offsetof(struct metric, unit)},
        {"groups", offsetof(struct metric, groups)},
        {"note", offsetof(struct metric, note)},
        {"missing", offsetof(struct metric, missing)},
        {"note_without", offsetof(struct metric, note_without)},
        {"excused_by", offsetof(struct metric, excused_by)},
    };

    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (strcmp(key, texts[i].key) == 0)
            *(const char **)((char *)metric + texts[i].offset) = value;
    }
    if (strcmp(key, "missing") == 0) {
        metric->formulas.count = 0;
    } else if (strcmp(key, "formula") == 0) {
        if (layer->formulas_for != metric->name)
            metric->formulas.count = 0;
        layer->formulas_for = metric->name;
        metric->missing = NULL;
        vec_push(&metric->formulas, value);
    } else if (strcmp(key, "ratings") == 0) {
        read_ratings(metric, value);
    } else if (strcmp(key, "confirmed_by") == 0) {
        text_split_words(value, &layer->core->arena, &metric->confirmed_by);
    }
}

struct metric *core_find_metric(const struct core *core, const char *name)
{
    uint32_t hash = hash_name(name);

    return vec_find(metric, &core->metrics,
                    metric->name_hash == hash && strcasecmp(metric->name, name) == 0);
}

static int read_line(void *context, const char *section, const char *key, const char *text,
                     int line)
{
    struct layer *layer = context;
    struct core *core = layer->core;
    char *value = arena_string(&core->arena, text);

    (void)line;
    if (strcmp(section, "core") == 0) {
        read_core_key(layer, key, value);
    } else if (strcmp(section, "events") == 0) {
        read_event(layer, key, value);
    } else if (strcmp(section, "aliases") == 0) {
        read_alias(core, key, value);
    } else {
        struct metric *metric = core_find_metric(core, section);

        if (!metric) {
            const char *name = arena_string(&core->arena, section);

            metric =
                vec_push(&core->metrics,
                         (struct metric){.name = name, .title = name, .unit = "", .groups = ""});
            metric->name_hash = hash_name(name);
        }
        read_metric_key(layer, metric, key, value);
    }
    return 1;
}

static void load_layer(struct core *core, const struct embedded_file *file, bool is_top)
{
    struct layer layer = {.core = core, .is_top = is_top};

    if (file)
        ini_parse_string(embedded_text(file, &core->arena), read_line, &layer);
}

/* The best rating of IPC means that the core is near its limit, which depends on its width. */
static void rate_ipc_by_width(const struct core *core)
{
    struct metric *ipc = core_find_metric(core, "ipc");

    vec_last(&ipc->steps)[-1].limit = core->width ? BEST_SHARE_OF_WIDTH * core->width : INFINITY;
}

bool core_load(struct core *core, const char *name)
{
    const struct embedded_file *named = core_file_by_name(name);
    const struct embedded_file *file = named ?: core_file_by_id(GENERIC_CORE);

    *core = (struct core){0};
    /* Every run loads a core, and each step of growth costs musl a mapping. */
    vec_reserve(&core->events, USUAL_EVENT_COUNT);
    vec_reserve(&core->metrics, USUAL_METRIC_COUNT);
    core->id = core->name = ini_file_id(file, &core->arena);
    load_layer(core, file, true);
    rate_ipc_by_width(core);
    return named != NULL;
}

void core_free(struct core *core)
{
    vec_each (alias, &core->aliases)
        vec_free(&alias->choices);
    vec_each (metric, &core->metrics) {
        vec_free(&metric->formulas);
        vec_free(&metric->steps);
        vec_free(&metric->confirmed_by);
    }
    vec_free(&core->events);
    vec_free(&core->aliases);
    vec_free(&core->metrics);
    arena_free(&core->arena);
    *core = (struct core){0};
}

const struct core_event *core_find_event(const struct core *core, const char *name)
{
    const struct core_alias *alias = find_alias(core, name);

    if (!alias)
        return find_row(core, name);
    vec_each (choice, &alias->choices) {
        const struct core_event *event = find_row(core, *choice);

        if (event && !event->absent)
            return event;
    }
    return find_row(core, alias->choices.items[0]);
}

const struct core_event *core_find_code(const struct core *core, uint64_t code)
{
    const struct core_event *found = NULL;

    vec_each (event, &core->events) {
        if (!event->by_kernel && event->code == code && (!found || found->absent))
            found = event;
    }
    return found;
}

const struct core_event *core_find_spelling(const struct core *core, const char *spelling)
{
    const char *slash = strchr(spelling, '/');
    const char *start = slash ? slash + 1 : spelling;
    AUTO_FREE char *name = memory_copy(start, strcspn(start, "/:"));
    uint64_t code;
    char *end;

    if (text_starts_with(name, "event=") && number_parse_u64(name + strlen("event="), &code))
        return core_find_code(core, code);
    if (tolower((unsigned char)name[0]) == 'r' && name[1] &&
        (code = strtoull(name + 1, &end, 16), !*end))
        return core_find_code(core, code);
    return core_find_event(core, strcmp(name, "cpu-cycles") == 0 ? "cycles" : name);
}

const char *core_metric_note(const struct core *core, const struct metric *metric)
{
    const char *condition = metric->note_without;

    if (condition) {
        AUTO_FREE char *name = memory_copy(condition, strcspn(condition, ":"));

        if (core_find_event(core, name)->absent && !core_find_event(core, "l2d_cache")->absent)
            return condition + strlen(name) + strlen(": ");
    }
    return metric->note;
}
