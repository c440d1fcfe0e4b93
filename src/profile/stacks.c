#include "profile/stacks.h"

#include "base/text.h"

#define NOT_INTERNED UINT32_MAX

/* `sites_by_offset` has a map for made-up leaves, then one for each module and kind of site. */
enum {
    LABEL_MAP = 0,
    MAPS_PER_MODULE = 4
};

static uint32_t add_site(struct stack_table *table, struct site site)
{
    uint32_t id = (uint32_t)table->sites.count;

    vec_push(&table->sites, site);
    vec_extend(&table->pending_sites, (size_t)site.module->id + 1);
    vec_push(&table->pending_sites.items[site.module->id].entries,
             (struct symbol_entry){site.offset, .name = id});
    return id;
}

static uint32_t intern_site(struct stack_table *table, size_t map_index, struct site site)
{
    vec_extend(&table->sites_by_offset, map_index + 1);

    struct map_entry *entry = map_put(&table->sites_by_offset.items[map_index], site.offset);

    if (!entry->number)
        entry->number = add_site(table, site) + 1ULL;
    return (uint32_t)entry->number - 1;
}

static enum source_detail wanted_detail(const struct stack_table *table)
{
    return table->wants_lines ? DETAIL_LINES : table->wants_inlines ? DETAIL_INLINES : DETAIL_NONE;
}

static size_t map_index_of(const struct module *module, bool in_kernel, bool is_guess)
{
    return LABEL_MAP + 1 + MAPS_PER_MODULE * (size_t)module->id + (2U * in_kernel + is_guess);
}

static uint32_t intern_place(struct stack_table *table, struct location location, bool in_kernel,
                             bool is_guess)
{
    size_t index = map_index_of(location.module, in_kernel, is_guess);

    if (table->reads_ahead &&
        (index >= table->sites_by_offset.count || !table->sites_by_offset.items[index].count))
        symbolizer_read_ahead(table->symbolizer, location.module, wanted_detail(table));
    return intern_site(table, index,
                       (struct site){.module = location.module,
                                     .offset = location.offset,
                                     .in_kernel = in_kernel,
                                     .is_guess = is_guess});
}

static struct recent_frame locate(struct stack_table *table, const struct thread *thread,
                                  const struct call_frame *call)
{
    struct location location =
        machine_locate(table->machine, thread, frame_code_address(call), call->in_kernel);
    size_t index = map_index_of(location.module, call->in_kernel, call->is_guess);

    if (index < table->sites_by_offset.count)
        map_prefetch(&table->sites_by_offset.items[index], location.offset);
    return (struct recent_frame){*call, location, NOT_INTERNED};
}

/* A stack is stored as its sites, then its end. */
static uint32_t intern_scratch(struct stack_table *table, enum stack_end end)
{
    vec_push(&table->scratch, end);
    return intern_bytes(&table->stacks, table->scratch.items,
                        table->scratch.count * sizeof(*table->scratch.items));
}

static bool is_same_call(const struct call_frame *left, const struct call_frame *right)
{
    return left->address == right->address && left->in_kernel == right->in_kernel &&
           left->is_return_address == right->is_return_address && left->is_guess == right->is_guess;
}

uint32_t stack_table_add(struct stack_table *table, const struct thread *thread,
                         const struct call_stack *stack)
{
    uint64_t *generations = table->recent_generations;
    bool has_same_mappings = generations[0] == thread->space->generation &&
                             generations[1] == table->machine->kernel.generation;
    size_t known = has_same_mappings ? table->recent.count : 0;

    vec_reserve(&table->recent, stack->depth);
    vec_reserve(&table->scratch, stack->depth);
    table->recent.count = table->scratch.count = stack->depth;
    generations[0] = thread->space->generation;
    generations[1] = table->machine->kernel.generation;

    /* In two passes, so that the cache misses of the look-ups overlap. */
    for (size_t height = 0; height < stack->depth; height++) {
        const struct call_frame *call = &stack->frames[stack->depth - 1 - height];

        if (height >= known || !is_same_call(&table->recent.items[height].call, call))
            table->recent.items[height] = locate(table, thread, call);
    }
    for (size_t i = 0; i < stack->depth; i++) {
        struct recent_frame *recent = &table->recent.items[stack->depth - 1 - i];

        if (recent->site == NOT_INTERNED)
            recent->site = intern_place(table, recent->location, recent->call.in_kernel,
                                        recent->call.is_guess);
        table->scratch.items[i] = recent->site;
    }
    return intern_scratch(table, stack->end);
}

uint32_t stack_table_add_site(struct stack_table *table, struct site site)
{
    table->scratch.count = 0;
    vec_push(&table->scratch, add_site(table, site));
    return intern_scratch(table, STACK_NOT_RECORDED);
}

struct stack stack_table_get(const struct stack_table *table, uint32_t stack)
{
    const struct interned *stored = &table->stacks.values.items[stack];
    const uint32_t *sites = stored->bytes;
    size_t depth = stored->size / sizeof(*sites) - 1;

    return (struct stack){sites, depth, sites[depth]};
}

uint32_t stack_table_copy(struct stack_table *table, const struct stack_table *from, uint32_t stack)
{
    struct stack stored = stack_table_get(from, stack);

    table->scratch.count = 0;
    for (size_t i = 0; i < stored.depth; i++) {
        const struct site *site = &from->sites.items[stored.sites[i]];

        vec_push(&table->scratch, intern_place(table, (struct location){site->module, site->offset},
                                               site->in_kernel, site->is_guess));
    }
    return intern_scratch(table, stored.end);
}

static uint32_t intern_function(struct stack_table *table, struct function function)
{
    uint32_t name = intern_string(&table->strings, function.name);
    uint32_t parameters =
        intern_string(&table->strings, table->is_for_machines ? "" : function.parameters);
    uint32_t key[] = {function.module->id, name, parameters};
    uint32_t id = intern_bytes(&table->function_keys, key, sizeof(key));

    function.name = intern_get(&table->strings, name);
    function.parameters = intern_get(&table->strings, parameters);
    if (id == table->functions.count)
        vec_push(&table->functions, function);
    return id;
}

/* Caches by the name's address, since a symbol has many sites and its name is slow to hash. */
static uint32_t symbol_function(struct stack_table *table, struct function function)
{
    struct map_entry *known = map_put(&table->function_of_symbol, (uintptr_t)function.name);

    if (!known->number)
        known->number = intern_function(table, function) + 1ULL;
    return (uint32_t)known->number - 1;
}

static struct frame *allot_frames(struct stack_table *table, uint32_t id, size_t count)
{
    struct site *site = &table->sites.items[id];

    site->frame_count = (uint32_t)count;
    site->frames = arena_alloc(&table->arena, count * sizeof(*site->frames));
    for (size_t i = 0; i < count; i++)
        site->frames[i] = (struct frame){
            .is_inlined = i + 1 < count, .is_guess = site->is_guess, .site = id, .parameters = ""};
    return site->frames;
}

static uint32_t label_site(struct stack_table *table, const char *label)
{
    struct module *module =
        module_table_get(table->machine->modules, MODULE_UNKNOWN, "[unknown]", NULL, 0);
    struct site site = {.module = module, .offset = intern_string(&table->strings, label)};
    uint32_t id = intern_site(table, LABEL_MAP, site);

    if (!table->sites.items[id].frames) {
        struct function function = {text_clean(&table->arena, label), module, true,
                                    .parameters = ""};

        allot_frames(table, id, 1);
        table->sites.items[id].frames->function = intern_function(table, function);
    }
    return id;
}

uint32_t stack_table_add_label(struct stack_table *table, uint32_t stack, const char *label)
{
    struct stack below = {.end = STACK_NOT_RECORDED};

    if (stack != NO_STACK)
        below = stack_table_get(table, stack);
    table->scratch.count = 0;
    vec_push(&table->scratch, label_site(table, label));
    for (size_t i = 0; i < below.depth; i++)
        vec_push(&table->scratch, below.sites[i]);
    return intern_scratch(table, below.end);
}

const char *intern_clean(struct intern *table, const char *text)
{
    AUTO_FREE struct buffer clean = {0};

    text_append(&clean, text);
    return intern_get(table, intern_string(table, buffer_text(&clean)));
}

/* Looks up all the module's new sites at once: in address order, each costs a third as much. */
static const struct symbol *symbol_of(struct stack_table *table, const struct site *site)
{
    struct symbol_table *pending_sites = &table->pending_sites.items[site->module->id];
    const struct symbol *last = NULL;

    if (site->symbol)
        return site->symbol;
    symbol_table_sort(pending_sites);
    vec_each (entry, &pending_sites->entries) {
        struct symbol found = symbolizer_find(table->symbolizer, site->module, entry->start);

        if (!last || last->name != found.name)
            last = arena_copy(&table->arena, &found, sizeof(found));
        table->sites.items[entry->name].symbol = last;
    }
    symbol_table_free(pending_sites);
    return site->symbol;
}

static void name_site(struct stack_table *table, uint32_t id)
{
    struct site *site = &table->sites.items[id];
    struct symbol symbol = *symbol_of(table, site);
    const struct source_frame *sources;
    size_t source_count = symbolizer_source(table->symbolizer, site->module, site->offset,
                                            wanted_detail(table), &sources);
    size_t count = table->wants_inlines && source_count ? source_count : 1;
    struct frame *frames = allot_frames(table, id, count);

    for (size_t i = 0; i < count; i++) {
        struct frame *frame = &frames[i];
        struct function function = {symbol.name, site->module, symbol.raw_name,
                                    .parameters = symbol.parameters};

        if (frame->is_inlined && sources && sources[i].function) {
            function.name = sources[i].function;
            function.parameters = sources[i].parameters;
            function.is_named = true;
        }
        frame->parameters = function.parameters;
        frame->function =
            frame->is_inlined ? intern_function(table, function) : symbol_function(table, function);
        if (sources && i < source_count && sources[i].file) {
            frame->file = intern_clean(&table->strings, sources[i].file);
            frame->line = sources[i].line;
        }
    }
}

const struct frame *stack_table_frames(struct stack_table *table, uint32_t site, size_t *count)
{
    if (!table->sites.items[site].frames)
        name_site(table, site);
    *count = table->sites.items[site].frame_count;
    return table->sites.items[site].frames;
}

uint32_t stack_table_outer_function(struct stack_table *table, uint32_t site)
{
    size_t count;
    const struct frame *frames = stack_table_frames(table, site, &count);

    return frames[count - 1].function;
}

/* Some views name only the sites that they show, but a label must differ from all the names. */
static void add_unnamed_sites(struct stack_table *table, struct module *module)
{
    uint64_t *searched = &map_put(&table->labelled_sites, module->id)->number;

    for (; *searched < table->sites.count; ++*searched) {
        const struct site *site = &table->sites.items[*searched];

        if (site->module == module && !site->frames) {
            const struct symbol *symbol = symbol_of(table, site);

            short_names_add(&table->labels, symbol->name, symbol->parameters);
        }
    }
}

const char *stack_table_label(struct stack_table *table, struct module *module, const char *name,
                              const char *parameters)
{
    if (table->is_for_machines || !short_name_has_forms(name, parameters))
        return name;
    while (table->labelled_functions < table->functions.count) {
        const struct function *function = &table->functions.items[table->labelled_functions++];

        short_names_add(&table->labels, function->name, function->parameters);
    }
    add_unnamed_sites(table, module);
    return short_names_get(&table->labels, name, parameters);
}

const char *stack_function_label(struct stack_table *table, uint32_t id)
{
    struct function *function = &table->functions.items[id];

    if (!function->label || table->labelled_functions < table->functions.count ||
        function->label_clashes != table->labels.clashes) {
        function->label =
            stack_table_label(table, function->module, function->name, function->parameters);
        function->label_clashes = table->labels.clashes;
    }
    return function->label;
}

void stack_table_expand(struct stack_table *table, uint32_t stack, frame_vec *frames)
{
    struct stack stored = stack == NO_STACK ? (struct stack){0} : stack_table_get(table, stack);

    frames->count = 0;
    for (size_t i = 0; i < stored.depth; i++) {
        size_t count;
        const struct frame *site_frames = stack_table_frames(table, stored.sites[i], &count);

        for (size_t j = 0; j < count; j++)
            vec_push(frames, site_frames[j]);
    }
}

void stack_table_free(struct stack_table *table)
{
    vec_each (map, &table->sites_by_offset)
        map_free(map);
    vec_free(&table->sites_by_offset);
    vec_each (sites, &table->pending_sites)
        symbol_table_free(sites);
    vec_free(&table->pending_sites);
    vec_free(&table->sites);
    vec_free(&table->functions);
    vec_free(&table->scratch);
    vec_free(&table->recent);
    intern_free(&table->stacks);
    intern_free(&table->function_keys);
    map_free(&table->function_of_symbol);
    intern_free(&table->strings);
    short_names_free(&table->labels);
    map_free(&table->labelled_sites);
    arena_free(&table->arena);
}
