#include "profile/module_usage.h"

static bool site_is_named(struct stack_table *stacks, uint32_t site)
{
    uint32_t function = stack_table_outer_function(stacks, site);

    return stacks->functions.items[function].is_named;
}

static int compare_usages(const void *left_item, const void *right_item)
{
    const struct module_usage *left = left_item, *right = right_item;

    return COMPARE(right->samples, left->samples)
               ?: COMPARE(right->is_in_stacks, left->is_in_stacks)
               ?: COMPARE(left->module->id, right->module->id);
}

static bool is_listed(const struct module_usage *usage)
{
    enum module_kind kind = usage->module->kind;

    return usage->is_in_stacks || module_kind_is_kernel(kind) ||
           ((kind == MODULE_FILE || kind == MODULE_VDSO) && usage->module->is_mapped_as_code);
}

void module_usage_list(const struct profile *profile, struct module_table *modules,
                       module_usage_vec *usages)
{
    struct stack_table *stacks = profile->stacks;
    AUTO_FREE struct module_usage *by_id = memory_alloc(modules->modules.count, sizeof(*by_id));

    for (uint32_t site = 0; site < stacks->sites.count; site++) {
        struct module_usage *usage = &by_id[stacks->sites.items[site].module->id];

        usage->is_in_stacks = true;
        usage->lacks_names |= !site_is_named(stacks, site);
    }
    vec_each (row, &profile->rows) {
        uint32_t leaf = stack_table_get(stacks, row->key.stack).sites[0];
        struct module_usage *usage = &by_id[stacks->sites.items[leaf].module->id];

        usage->samples += row->samples;
        usage->named_samples += site_is_named(stacks, leaf) ? row->samples : 0;
    }
    /* The modules not yet searched for have no samples, so do not warn about them. */
    symbolizer_stop_warning(stacks->symbolizer);
    vec_each (module, &modules->modules) {
        struct module_usage usage = by_id[(*module)->id];

        usage.module = *module;
        if (!is_listed(&usage))
            continue;
        usage.files = symbolizer_files(stacks->symbolizer, *module);
        vec_push(usages, usage);
    }
    vec_sort(usages, compare_usages);
}

const struct module_usage *module_usage_worst_named(const module_usage_vec *usages)
{
    const struct module_usage *worst = NULL;

    vec_each (usage, usages) {
        if (!worst || usage->samples - usage->named_samples > worst->samples - worst->named_samples)
            worst = usage;
    }
    return worst;
}
