#include "profile/filter.h"

#include "base/number.h"
#include "base/text.h"

enum site_verdict {
    SITE_UNSEEN,
    SITE_TAKEN,
    SITE_LEFT
};

static int parse_ids(const string_vec *lists, const char *option, struct map *ids,
                     struct error *err)
{
    vec_each (list, lists) {
        AUTO_FREE char *copy = string_copy(*list);
        char *rest;
        uint64_t id;

        for (char *word = strtok_r(copy, ", ", &rest); word; word = strtok_r(NULL, ", ", &rest)) {
            if (!number_parse_u64(word, &id))
                return error_usage(err, "%s takes numbers, not '%s'; --comms takes names", option,
                                   word);
            map_put(ids, id);
        }
    }
    return 0;
}

/* An empty bound is left as it is. */
static bool parse_bound(char *text, uint64_t *time, bool *is_relative)
{
    text = text_trim(text);
    *is_relative = *text == '+';
    return !*text || number_parse_duration(text + *is_relative, time);
}

static int parse_time(struct filter *filter, const char *text, struct error *err)
{
    AUTO_FREE char *start = string_copy(text);
    char *end = strchr(start, ',');

    if (end)
        *end++ = '\0';
    if (!end || !parse_bound(start, &filter->start, &filter->start_is_relative) ||
        !parse_bound(end, &filter->end, &filter->end_is_relative)) {
        error_usage(err, "--time takes START,END, not '%s'", text);
        return error_remedy(
            err, "Give seconds as `script` prints them, or from the first sample: +1.5,+2. "
                 "Either may be left out.");
    }
    if (filter->start_is_relative == filter->end_is_relative && filter->start > filter->end)
        return error_usage(err, "--time %s ends before it starts", text);
    return 0;
}

bool filter_options_are_set(const struct filter_options *options)
{
    return options->comms.count || options->pids.count || options->tids.count ||
           options->modules.count || options->symbols.count || cpu_list_count(&options->cpus) ||
           options->time;
}

int filter_init(struct filter *filter, const struct filter_options *options, struct error *err)
{
    *filter = (struct filter){.options = options, .end = UINT64_MAX};
    filter->has_cpus = cpu_list_count(&options->cpus);

    int status = parse_ids(&options->pids, "--pid", &filter->pids, err)
                     ?: parse_ids(&options->tids, "--tid", &filter->tids, err);

    return status || !options->time ? status : parse_time(filter, options->time, err);
}

void filter_free(struct filter *filter)
{
    map_free(&filter->pids);
    map_free(&filter->tids);
    vec_free(&filter->site_verdicts);
}

/*
 * Looks for the name between commas, without splitting at them: a C++ name can hold some. Pass
 * `parameters` for a function, which may also be listed in a short form, or without them.
 */
static bool lists_have(const string_vec *lists, const char *name, const char *parameters)
{
    size_t length = parameters ? strcspn(name, "(") : strlen(name);

    vec_each (list, lists) {
        for (const char *item = *list; item; item = strchr(item, ',')) {
            item += strspn(item, ", ");
            if (length && strncmp(item, name, length) == 0 &&
                strchr(",", item[length + strspn(item + length, " ")]))
                return true;
            if (parameters && short_name_starts_list(item, name, parameters))
                return true;
        }
    }
    return false;
}

static bool takes_name(const string_vec *lists, const char *name)
{
    return !lists->count || lists_have(lists, name, NULL);
}

static bool takes_id(const struct map *ids, int32_t id)
{
    return !ids->count || map_find(ids, (uint32_t)id);
}

bool filter_takes_task(const struct filter *filter, int32_t pid, int32_t tid, const char *comm,
                       int32_t cpu)
{
    return (!filter->has_cpus || cpu_list_has(&filter->options->cpus, cpu)) &&
           takes_id(&filter->pids, pid) && takes_id(&filter->tids, tid) &&
           takes_name(&filter->options->comms, comm);
}

static uint64_t bound_of(uint64_t time, bool is_relative, uint64_t first_time)
{
    return is_relative ? time + MIN(first_time, UINT64_MAX - time) : time;
}

bool filter_cut_time(const struct filter *filter, uint64_t first_time, uint64_t *start,
                     uint64_t *end)
{
    if (filter->start)
        *start = MAX(*start, bound_of(filter->start, filter->start_is_relative, first_time));
    *end = MIN(*end, bound_of(filter->end, filter->end_is_relative, first_time));
    return *start <= *end;
}

bool filter_takes_record(const struct filter *filter, const struct thread *thread,
                         const struct record *record, uint64_t first_time)
{
    uint64_t start = record->time, end = record->time;

    return filter_cut_time(filter, first_time, &start, &end) &&
           filter_takes_task(filter, thread->pid, thread->tid, thread->comm, record->cpu);
}

static bool takes_site(const struct filter_options *options, struct stack_table *stacks,
                       uint32_t site)
{
    const struct module *module = stacks->sites.items[site].module;
    size_t count;

    if (!takes_name(&options->modules, module->name) &&
        !takes_name(&options->modules, module->path))
        return false;
    if (!options->symbols.count)
        return true;

    const struct frame *frames = stack_table_frames(stacks, site, &count);

    return items_find(
        frame, frames, count,
        lists_have(&options->symbols, stack_frame_name(stacks, frame), frame->parameters));
}

bool filter_takes_stack(struct filter *filter, struct stack_table *stacks, uint32_t stack)
{
    if (!filter->options->modules.count && !filter->options->symbols.count)
        return true;

    uint32_t site = stack_table_get(stacks, stack).sites[0];

    vec_extend(&filter->site_verdicts, (size_t)site + 1);

    uint8_t *verdict = &filter->site_verdicts.items[site];

    if (*verdict == SITE_UNSEEN)
        *verdict = takes_site(filter->options, stacks, site) ? SITE_TAKEN : SITE_LEFT;
    return *verdict == SITE_TAKEN;
}
