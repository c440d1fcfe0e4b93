#include "view/text/stat_brief.h"

#include "base/text.h"

/* Most important first. Badly rated metrics rank just after the first three, which always stay. */
static const char *const main_figures[] = {
    "ipc",
    "l2_mpki",
    "access_per_instruction",
    "cycles",
    "instructions",
    "task-clock",
    "bus_access_pki",
    "cpus_utilized",
    "l3_mpki",
    "l1d_miss_rate",
    "backend_stall_rate",
    "load_stall_rate",
    "branch_mpki",
    "l1i_mpki",
    "dram_read_bandwidth",
    "dram_write_bandwidth",
    "dram_bandwidth",
    "context-switches",
    "page-faults",
    "branch_miss_rate",
    "ghz",
};

enum {
    HEADLINE_COUNT = 3,
    SHOWN_IF_MISSING = 5,
    BAD_RANK = 2 * HEADLINE_COUNT - 1,
    NO_RANK = 2 * COUNT_OF(main_figures)
};

static size_t rank_of(const struct figure *figure, const struct figure *cycles)
{
    const char *name = figure == cycles ? "cycles"
                       : strstr(figure->title ?: figure->name, "inst_retired") ? "instructions"
                       : strcmp(figure->name, "busy-time") == 0 ? "task-clock"
                                                                : figure->name;
    size_t index = 0;

    while (index < COUNT_OF(main_figures) && !(text_starts_with(name, main_figures[index]) &&
                                               strchr(":", name[strlen(main_figures[index])])))
        index++;
    if (!figure_has_value(figure))
        return index < SHOWN_IF_MISSING ? 2 * index : NO_RANK;
    return index >= HEADLINE_COUNT && figure->rating.level >= RATING_POOR ? BAD_RANK : 2 * index;
}

static void copy_figure(struct figures *to, const struct figures *from, bool is_metric,
                        size_t index)
{
    vec_push(is_metric ? &to->metrics : &to->events, figures_set(from, is_metric)->items[index]);
}

size_t stat_brief_select(struct stat_result *brief, const struct stat_result *whole, size_t limit)
{
    const struct figures *total = &whole->total;
    const struct figure *cycles = figures_cycles(total);
    size_t at_rank[NO_RANK + 1] = {0}, count = 0;

    for (int is_metric = 0; is_metric < 2; is_metric++) {
        vec_each (figure, figures_set(total, is_metric))
            at_rank[rank_of(figure, cycles)]++;
    }
    /* Turn `at_rank` into the number of figures to take from each rank. */
    for (size_t rank = 0; rank <= NO_RANK; rank++) {
        size_t room = rank == NO_RANK || count >= limit ? 0 : limit - count;

        at_rank[rank] = rank < BAD_RANK || at_rank[rank] < room ? at_rank[rank] : room;
        count += at_rank[rank];
    }
    *brief = *whole;
    brief->total = (struct figures){0};
    memset(&brief->parts, 0, sizeof(brief->parts));
    vec_each (part, &whole->parts)
        vec_push(&brief->parts, *part)->figures = (struct figures){0};
    for (int is_metric = 0; is_metric < 2; is_metric++) {
        for (size_t i = 0; i < figures_set(total, is_metric)->count; i++) {
            size_t *left = &at_rank[rank_of(&figures_set(total, is_metric)->items[i], cycles)];

            if (!*left)
                continue;
            --*left;
            copy_figure(&brief->total, total, is_metric, i);
            for (size_t part = 0; part < whole->parts.count; part++)
                copy_figure(&brief->parts.items[part].figures, &whole->parts.items[part].figures,
                            is_metric, i);
        }
    }
    return count;
}

void stat_brief_free(struct stat_result *brief)
{
    vec_each (part, &brief->parts) {
        vec_free(&part->figures.events);
        vec_free(&part->figures.metrics);
    }
    vec_free(&brief->parts);
    vec_free(&brief->total.events);
    vec_free(&brief->total.metrics);
}
