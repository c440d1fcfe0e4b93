#include "count/meter.h"

#include "count/aggregate.h"
#include "count/counters/upkeep.h"
#include "count/planner.h"

struct meter {
    struct topology topology;
    struct plan plan;
    struct counters counters;
    counter_value_vec values;
    struct figures figures;
};

int meter_open(const struct topology *topology, const struct target *target, const char *metrics,
               struct meter **meter, struct error *err)
{
    struct plan_request request = {
        .metrics = {&metrics, 1, 1}, .target = target, .is_beside_sampler = true};
    struct meter *fresh = memory_alloc(1, sizeof(*fresh));

    topology_add_offline(&fresh->topology, topology);

    int status = plan_build(&fresh->plan, &fresh->topology, &request, err);

    fresh->counters = (struct counters){.plan = &fresh->plan, .target = target};
    status = status ?: counters_open(&fresh->counters, ALL_GROUPS, err);
    if (status < 0)
        meter_close(fresh);
    else
        counters_start(&fresh->counters);
    *meter = status < 0 ? NULL : fresh;
    return status;
}

const struct figures *meter_read(struct meter *meter)
{
    counters_update(&meter->counters);
    counters_interval(&meter->counters, &meter->values);
    aggregate_values(&meter->plan, &meter->values, ALL_VALUES, &meter->figures);
    return &meter->figures;
}

uint64_t meter_keep_up(struct meter *meter)
{
    return counters_keep_up(&meter->counters);
}

void meter_close(struct meter *meter)
{
    if (!meter)
        return;
    counters_close(&meter->counters);
    figures_free(&meter->figures);
    vec_free(&meter->values);
    plan_free(&meter->plan);
    topology_free_offline(&meter->topology);
    free(meter);
}
