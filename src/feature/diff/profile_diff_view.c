#include "feature/diff/profile_diff_view.h"

#include <math.h>

#include "base/io/table.h"
#include "feature/diff/diff_output.h"
#include "view/next_command.h"

enum trend {
    TREND_GREW,
    TREND_SHRANK,
    TREND_STEADY,
    TREND_COUNT
};

static enum trend trend_of(const struct change *change)
{
    double difference = change_difference(change);

    if (difference == 0 || isnan(difference) || change_significance(change) == SIGNIFICANCE_NOISE)
        return TREND_STEADY;
    return difference > 0 ? TREND_GREW : TREND_SHRANK;
}

static bool is_shown(const struct profile_diff *diff, const struct entry_change *entry,
                     double least_share)
{
    return fmax(profile_diff_share(diff, entry, SIDE_OLD),
                profile_diff_share(diff, entry, SIDE_NEW)) >= least_share;
}

static void add_columns(struct table *table, const struct profile_diff *diff)
{
    const struct sort_order *order = &diff->options.order;

    table_columns(table, diff->options.measure == DIFF_BY_WEIGHT
                             ? ">Difference|>Change|>Old|>New|>Old%|>New%"
                             : ">Difference|>Change|>Old%|>New%");
    for (size_t i = 0; i < order->count; i++)
        table_column(table, sort_keys[order->keys[i]].title, TABLE_LEFT);
}

static void add_row(struct table *table, const struct profile_diff *diff,
                    const struct entry_change *entry)
{
    static const enum colour colours[TREND_COUNT] = {COLOUR_BAD, COLOUR_GOOD, COLOUR_PLAIN};
    const struct sort_order *order = &diff->options.order;
    const struct change *change = &entry->change;
    double difference = change_difference(change);

    table_text(table, diff_format_difference(change->unit, difference).text);
    table_colour(table, colours[trend_of(change)]);
    if ((entry->tallies[SIDE_OLD].samples || entry->is_chosen[SIDE_OLD]) &&
        (entry->tallies[SIDE_NEW].samples || entry->is_chosen[SIDE_NEW]))
        table_text(table, diff_format_fraction(change_fraction(change, difference)).text);
    else
        table_text(table, entry->tallies[SIDE_NEW].samples ? "new" : "gone");
    side_each (side) {
        if (diff->options.measure == DIFF_BY_WEIGHT)
            table_text(table, diff_format_value(change->unit, change->values[side]).text);
    }
    side_each (side)
        table_cell(table, "%.2f%%", 100 * profile_diff_share(diff, entry, side));
    for (size_t i = 0; i < order->count; i++)
        table_text(table, order->keys[i] == SORT_SYMBOL ? entry->short_name
                                                        : entry->labels[order->keys[i]]);
}

/* One table, so that the sections line up. */
static void print_sections(const struct profile_diff *diff, double least_share, FILE *out)
{
    static const char *const titles[TREND_COUNT] = {"Grew", "Shrank", "Within sampling noise"};
    AUTO_FREE_WITH(table_free) struct table table = {.indent = "  "};
    size_t ends[TREND_COUNT], row = 0, left_out = 0;

    /* Exact counts have no noise, so the unchanged ones get no section. */
    enum trend trend_count = diff->is_exact ? TREND_STEADY : TREND_COUNT;

    add_columns(&table, diff);
    for (enum trend trend = 0; trend < trend_count; trend++) {
        vec_each (entry, &diff->entries) {
            if (trend_of(&entry->change) != trend || entry->change.reason || entry->is_hidden)
                continue;
            if (is_shown(diff, entry, least_share))
                add_row(&table, diff, entry);
            else
                left_out++;
        }
        ends[trend] = table_row_count(&table);
    }
    fputc('\n', out);
    table_print_heading(&table, out);
    for (enum trend trend = 0; trend < trend_count; trend++) {
        fprintf(out, "%s%s%s%s\n", colour_code(out, COLOUR_BOLD), titles[trend],
                colour_code(out, COLOUR_PLAIN), row < ends[trend] ? ":" : ": none");
        for (; row < ends[trend]; row++)
            table_print_row(&table, row, out);
    }
    fputc('\n', out);
    if (left_out)
        fprintf(out, "Under %g%% on both sides, and left out: %zu.\n", 100 * least_share, left_out);
}

static void print_inputs(const struct profile_diff *diff, FILE *out)
{
    side_each (side) {
        const struct diff_side *own = &diff->sides[side];
        double total = diff->total.change.values[side];

        fprintf(out, "%s: ", side_names[side]);
        text_print(out, own->input.replay.path);
        fputs(", ", out);
        if (own->series->is_sampled || own->series->is_wait_time)
            fprintf(out, "%s samples of ", format_count(diff->total.tallies[side].samples).text);
        fprintf(out, "%s: %s in all\n", own->series->name,
                diff_format_value(own->series->unit->symbol, total).text);
    }
}

static void print_total(const struct profile_diff *diff, FILE *out)
{
    const struct change *total = &diff->total.change;
    bool is_steady = trend_of(total) == TREND_STEADY;

    if (total->reason)
        return;
    fprintf(out, "The total changed by %s%s.\n",
            diff_format_fraction(change_fraction(total, change_difference(total))).text,
            is_steady && !diff->is_exact ? ", which is within sampling noise" : "");
    if (!is_steady && diff->options.measure == DIFF_BY_WEIGHT)
        fputs("If the captures do not cover the same work, compare with --by share.\n", out);
}

static void print_next_step(const struct profile_diff *diff, FILE *out)
{
    const struct diff_side *new = &diff->sides[SIDE_NEW];
    const struct entry_change *grown =
        vec_find(entry, &diff->entries,
                 trend_of(&entry->change) == TREND_GREW && entry->short_name && entry->new_module);
    AUTO_FREE struct buffer rest = {0};

    if (grown && new->series->has_only_callers) {
        next_command_add(&rest, "-f", grown->short_name);
        next_command_print(out, "To see who calls it: ", "perch-host calls report",
                           &new->input.replay, buffer_text(&rest));
    } else if (grown) {
        next_command_print_annotate(out, "To see where it grew", ": ", &new->input.replay,
                                    &new->input.profile, new->series, grown->new_module,
                                    grown->short_name);
    }
}

void profile_diff_print(const struct profile_diff *diff, double least_share,
                        const struct gates *gates, FILE *out)
{
    print_inputs(diff, out);
    print_sections(diff, least_share, out);
    print_total(diff, out);
    if (!diff->options.with_children)
        print_next_step(diff, out);
    diff_print_gates(gates, out);
}

static void write_entry(struct json *json, const struct profile_diff *diff,
                        const struct entry_change *entry)
{
    static const char *const share_keys[] = {"old_share", "new_share"};
    static const char *const sample_keys[] = {"old_samples", "new_samples"};

    for (enum sort_key key = 0; key < SORT_KEY_COUNT; key++) {
        if (entry->labels[key])
            json_string(json, sort_keys[key].name, entry->labels[key]);
    }
    diff_write_change(json, &entry->change);
    side_each (side) {
        json_double(json, share_keys[side], profile_diff_share(diff, entry, side));
        json_u64(json, sample_keys[side], entry->tallies[side].samples);
    }
}

void profile_diff_write_json(const struct profile_diff *diff, double least_share,
                             const struct gates *gates, FILE *out)
{
    struct json json;

    diff_begin_json(&json, out, "capture");
    side_each (side) {
        json_object(&json, side_names[side]);
        json_string(&json, "path", diff->sides[side].input.replay.path);
        json_string(&json, "event", diff->sides[side].series->name);
        json_end(&json);
    }
    json_string(&json, "by", diff->options.measure == DIFF_BY_SHARE ? "share" : "weight");
    json_object(&json, "total");
    write_entry(&json, diff, &diff->total);
    json_end(&json);
    json_array(&json, "entries");
    vec_each (entry, &diff->entries) {
        if (!is_shown(diff, entry, least_share) || entry->change.parameters)
            continue;
        json_object(&json, NULL);
        write_entry(&json, diff, entry);
        json_end(&json);
    }
    json_end(&json);
    diff_end_json(&json, &diff->caveats, gates);
}
