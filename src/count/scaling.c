#include "count/scaling.h"

/* Multiplexed groups leave no gap between them, but they are read moments apart. */
#define TURN_SLACK 0.005

static value_list *cell_at(const struct value_table *table, size_t event, int cluster, size_t group)
{
    size_t column = cluster == NO_CLUSTER ? 0 : (size_t)cluster;
    size_t row = event * table->topology->cluster_count + column;

    return &table->cells.items[row * table->group_count + group];
}

double scaled_count_total(const struct scaled_count *sum)
{
    return sum->covered > 0 ? sum->count * (sum->eligible / sum->covered) : sum->count;
}

static void add_value(struct value_table *table, const struct counter_value *value)
{
    const struct value_filter *filter = &table->filter;

    if ((filter->cluster >= 0 && value->cluster != filter->cluster) ||
        (filter->cpus && (value->cpu < 0 || !cpu_list_has(filter->cpus, value->cpu))) ||
        (filter->tid >= 0 && value->tid != filter->tid))
        return;
    if (value->event == CPU_TIME_CLOCK)
        table->time_on[value->cluster] += value->eligible;
    else
        vec_push(cell_at(table, value->event, value->cluster, value->group), value);
}

/* Scales each counter alone, from the time when none of the members in `needed` was shed. */
static struct scaled_count scale_values(const value_list *values, uint64_t needed)
{
    struct scaled_count sum = {.was_opened = values->count > 0};
    double count = 0, running = 0, eligible = 0;

    for (size_t i = 0; i < values->count; i++) {
        const struct counter_value *value = values->items[i];

        count += value->shed & needed ? 0 : value->count;
        running += value->shed & needed ? 0 : value->running;
        eligible += MAX(value->eligible, value->running);
        sum.wall = MAX(sum.wall, value->wall);
        if (i + 1 < values->count && values->items[i + 1]->continues)
            continue;
        sum.count += running > 0 ? count * (eligible / running) : count;
        sum.covered += running > 0 ? eligible : 0;
        sum.raw += count;
        sum.eligible += eligible;
        sum.running += running;
        count = running = eligible = 0;
    }
    return sum;
}

/* An event in one group, while all of `together` were counted there too. */
static struct scaled_count sum_in_group(const struct value_table *table, size_t event, int cluster,
                                        size_t group, const event_numbers *together)
{
    const struct plan *plan = table->plan;
    uint64_t needed = 0;

    vec_each (other, together) {
        if (!cell_at(table, *other, cluster, group)->count)
            return (struct scaled_count){0};
        if (cluster != NO_CLUSTER && plan->groups.count)
            needed |= plan_member_bit(&plan->groups.items[group], *other, cluster);
    }
    return scale_values(cell_at(table, event, cluster, group), needed);
}

static bool have_taken_turns(const struct value_table *table, int cluster)
{
    const struct plan *plan = table->plan;
    double running = 0, eligible = 0;

    for (size_t group = 0; group < plan->groups.count; group++) {
        const plan_group *members = &plan->groups.items[group];
        double longest = 0;

        vec_each (member, members) {
            if (member->cluster != cluster || plan_group_is_pinned(plan, members))
                continue;

            struct scaled_count sum =
                scale_values(cell_at(table, member->event, cluster, group), 0);

            longest = MAX(longest, sum.running);
            eligible = MAX(eligible, sum.eligible);
        }
        running += longest;
    }
    return running <= eligible * (1 + TURN_SLACK);
}

/* Merges the event's turns in every group that has all of `together`. */
struct scaled_count value_table_scale(const struct value_table *table, size_t event, int cluster,
                                      const event_numbers *together)
{
    struct scaled_count merged = {0};
    double longest = 0;
    size_t groups = 0;

    for (size_t group = 0; group < table->group_count; group++) {
        struct scaled_count sum = sum_in_group(table, event, cluster, group, together);

        if (sum.was_opened && sum.running >= sum.eligible &&
            (sum.eligible > 0 || !merged.was_opened))
            return sum;
        groups += sum.was_opened;
        merged.was_opened |= sum.was_opened;
        merged.count += scaled_count_total(&sum) * sum.running;
        merged.raw += sum.raw;
        merged.running += sum.running;
        merged.eligible = MAX(merged.eligible, sum.eligible);
        merged.wall = MAX(merged.wall, sum.wall);
        longest = MAX(longest, sum.running);
    }
    merged.count = merged.running > 0 ? merged.count / merged.running : 0;
    merged.covered = merged.running > 0 ? merged.eligible : 0;
    if (groups < 2)
        return merged;
    if (!table->took_turns[cluster]) {
        merged.running = longest;
    } else if (merged.running >= merged.eligible * (1 - TURN_SLACK)) {
        merged.count = merged.raw * MAX(1, merged.eligible / merged.running);
        merged.running = merged.eligible;
    }
    return merged;
}

struct scaled_count value_table_scale_alone(const struct value_table *table, size_t event,
                                            int cluster)
{
    return value_table_scale(table, event, cluster, &(event_numbers){&event, 1, 1});
}

void value_table_init(struct value_table *table, struct plan *plan, const counter_value_vec *values,
                      struct value_filter filter)
{
    *table = (struct value_table){.plan = plan,
                                  .topology = plan->list.topology,
                                  .filter = filter,
                                  .group_count = MAX(plan->groups.count, 1)};
    vec_extend(&table->cells,
               plan->list.events.count * table->topology->cluster_count * table->group_count);
    vec_each (value, values)
        add_value(table, value);
    for (size_t i = 0; i < table->topology->cluster_count; i++)
        table->took_turns[i] = have_taken_turns(table, (int)i);
}

void value_table_free(struct value_table *table)
{
    vec_each (cell, &table->cells)
        vec_free(cell);
    vec_free(&table->cells);
}
