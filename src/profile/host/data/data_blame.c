#include "profile/host/data/data_blame.h"

#include "symbols/files/file_search.h"

enum {
    SHORT_LOOP_LINES = 64,
    TIME_WINDOW = 4, /* instructions before a sample */
    MISS_WINDOW = 32,
    MOST_PATHS = 24
};

#define CONDITIONAL_PART 0.25

static const struct capture *capture_of(const struct profile *profile)
{
    return symbolizer_file_search(profile->stacks->symbolizer)->capture;
}

uint64_t profile_line_size(const struct profile *profile)
{
    uint64_t size = capture_fact_number(capture_of(profile), FACT_CACHE_LINE);

    return size >= 16 && size <= 1024 && !(size & (size - 1)) ? size : 0;
}

bool series_counts_misses(const struct series *series)
{
    static const char *const others[] = {"br", "l1i", "l2i", "icache", "itlb", "stall"};
    const char *name = series->canonical ?: series->name;

    if (array_find(other, others, strcasestr(name, *other)))
        return false;
    return strcasestr(name, "refill") || strcasestr(name, "miss") || strcasestr(name, "tlb_walk");
}

enum event_nature series_nature(const struct profile *profile, uint32_t series)
{
    vec_each (event, &capture_of(profile)->events) {
        const struct perf_event_attr *attr = &(*event)->attr;
        bool is_software = attr->type == PERF_TYPE_SOFTWARE;
        bool is_fault = attr->config == PERF_COUNT_SW_PAGE_FAULTS ||
                        attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
                        attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ;

        if ((*event)->index < profile->series_of_event.count &&
            profile->series_of_event.items[(*event)->index] == series + 1 &&
            (is_software
                 ? is_fault
                 : attr->precise_ip > 1 && series_counts_misses(&profile->series.items[series])))
            return EVENT_PRECISE;
    }
    return series_counts_misses(&profile->series.items[series]) ? EVENT_MISS : EVENT_TIME;
}

uint32_t blamed_function_line(const struct blamed_function *function, size_t row)
{
    uint64_t distance = function->offsets[row] - function->symbol.start;

    if (!function->is_known || distance >= function->symbol.size)
        return NO_INDEX;

    uint32_t line = line_at(&function->code, function->code.lines.items->address + distance);

    return function->data.control.block_of_line.items[line] == NO_INDEX ? NO_INDEX : line;
}

/* Without `blames`, it only notes that the line is wanted. */
static void blame_line(const struct blamed_function *function, uint32_t line, double part,
                       bool weighs_misses, blame_vec *blames)
{
    if (!blames) {
        function->wanted_lines[line] = true;
        return;
    }

    uint32_t access = function->data.access_of_line.items[line];

    if (access != NO_INDEX)
        vec_push(blames,
                 (struct blame){access, part * (weighs_misses ? function->miss_rates[access] : 1)});
}

static void blame_loop(const struct blamed_function *function, uint32_t loop, blame_vec *blames)
{
    const struct control_flow *control = &function->data.control;

    vec_each (id, &control->blocks.items[control->loops.items[loop].header].cycle) {
        const struct block *block = &control->blocks.items[*id];
        double part = loop_always_runs(control, loop, *id) ? 1 : CONDITIONAL_PART;

        for (uint32_t line = block->first; line < block->end; line++)
            blame_line(function, line, part, true, blames);
    }
}

struct path {
    uint32_t block, end; /* the lines before `end` are still to be walked */
    unsigned distance;
    double part;
};

/* Walks back along every path to the line, and not past a call. */
static void blame_window(const struct blamed_function *function, uint32_t line, bool is_miss,
                         blame_vec *blames)
{
    const struct control_flow *control = &function->data.control;
    struct path paths[MOST_PATHS];
    unsigned window = is_miss ? MISS_WINDOW : TIME_WINDOW;
    double decay = is_miss ? 0.85 : 0.5;

    paths[0] = (struct path){control->block_of_line.items[line], line, 0, 1};
    blame_line(function, line, 0.25, is_miss, blames);
    for (size_t i = 0, count = 1; i < count; i++) {
        struct path path = paths[i];
        const struct block *block = &control->blocks.items[path.block];

        for (; path.end > block->first && path.distance < window; path.distance++) {
            if (function->code.lines.items[--path.end].effect->flow == EFFECT_CALLS)
                path.distance = window;
            else
                blame_line(function, path.end, path.part, is_miss, blames);
            path.part *= decay;
        }
        vec_each (from, &block->predecessors) {
            if (path.distance >= window || count == MOST_PATHS)
                break;
            paths[count++] = (struct path){*from, control->blocks.items[*from].end, path.distance,
                                           path.part / (double)block->predecessors.count};
        }
    }
}

void blamed_function_share(const struct blamed_function *function, uint32_t line,
                           enum event_nature nature, blame_vec *blames)
{
    const struct control_flow *control = &function->data.control;
    double total = 0;

    blames->count = 0;
    if (line == NO_INDEX)
        return;

    const struct block *block = &control->blocks.items[control->block_of_line.items[line]];
    const struct loop *loop = block->loop == NO_INDEX ? NULL : &control->loops.items[block->loop];

    if (nature == EVENT_PRECISE)
        blame_line(function, line, 1, false, blames);
    else if (loop && !loop->has_inner_loops &&
             (loop->line_count <= SHORT_LOOP_LINES || block->cycle.count == 1))
        blame_loop(function, block->loop, blames);
    else
        blame_window(function, line, nature == EVENT_MISS, blames);
    vec_each (blame, blames)
        total += blame->part;
    vec_each (blame, blames)
        blame->part /= total;
}

void blamed_function_want_lines(struct blamed_function *function, bool has_misses)
{
    const struct control_flow *control = &function->data.control;
    AUTO_FREE bool *is_sampled = memory_alloc(control->loops.count, sizeof(*is_sampled));

    function->wanted_lines = memory_alloc(function->code.lines.count, sizeof(bool));
    for (size_t i = 0; i < function->row_count; i++) {
        uint32_t line = blamed_function_line(function, i);

        if (line == NO_INDEX)
            continue;

        uint32_t loop = control->blocks.items[control->block_of_line.items[line]].loop;

        if (loop != NO_INDEX && !control->loops.items[loop].has_inner_loops && !is_sampled[loop]) {
            is_sampled[loop] = true;
            blame_loop(function, loop, NULL);
        }
        blame_window(function, line, has_misses, NULL);
    }
}
