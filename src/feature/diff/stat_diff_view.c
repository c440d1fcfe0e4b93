#include "feature/diff/stat_diff_view.h"

#include <math.h>

#include "base/io/table.h"
#include "feature/diff/diff_output.h"

static const char *const group_keys[GROUP_COUNT] = {"times", "events", "metrics"};

/* Counts for the lines under the table. */
struct summary {
    size_t by_significance[SIGNIFICANCE_REAL + 1];
    size_t unmeasured;
    bool has_estimates;
};

static void add_interval(struct table *table, const struct change *change)
{
    double difference = change_difference(change);

    if (isnan(change->margin) || change->values[SIDE_OLD] == 0)
        table_text(table, "");
    else
        table_cell(table, "%s to %s",
                   diff_format_fraction(change_fraction(change, difference - change->margin)).text,
                   diff_format_fraction(change_fraction(change, difference + change->margin)).text);
}

static void add_judgement(struct table *table, const struct figure_change *pair)
{
    enum significance significance = change_significance(&pair->change);
    double difference = change_difference(&pair->change);
    struct rating old = pair->figures[SIDE_OLD]->rating, new = pair->figures[SIDE_NEW]->rating;
    const char *word = "";

    if (significance == SIGNIFICANCE_REAL)
        word = difference > 0 ? "higher" : "lower";
    else if (significance == SIGNIFICANCE_NOISE)
        word = difference == 0 ? "same" : "noise";
    if (old.word && new.word && strcmp(old.word, new.word) != 0)
        table_cell(table, "%s%s%s -> %s", word, *word ? ": " : "", old.word, new.word);
    else
        table_text(table, word);
    if (significance == SIGNIFICANCE_REAL)
        table_colour(table, new.level > old.level   ? COLOUR_BAD
                            : new.level < old.level ? COLOUR_GOOD
                                                    : COLOUR_BOLD);
}

static void add_row(struct table *table, const struct figure_change *pair, struct summary *summary)
{
    const struct change *change = &pair->change;

    if (isnan(change->values[SIDE_OLD]) && isnan(change->values[SIDE_NEW])) {
        summary->unmeasured++;
        return;
    }
    table_text(table, change->name);
    side_each (side) {
        const struct figure *figure = pair->figures[side];
        bool is_estimated = figure && figure->status == FIGURE_ESTIMATED;

        table_cell(table, "%s%s", is_estimated ? "~" : "",
                   diff_format_value(figure ? figure->unit : "", change->values[side]).text);
        summary->has_estimates |= is_estimated;
    }
    if (change->reason || !pair->figures[SIDE_OLD] || !pair->figures[SIDE_NEW]) {
        table_text(table, "");
        table_text(table, "");
        table_text(table, change->reason);
        return;
    }
    table_text(table,
               diff_format_fraction(change_fraction(change, change_difference(change))).text);
    add_interval(table, change);
    add_judgement(table, pair);
    summary->by_significance[change_significance(change)]++;
}

static void print_inputs(const struct stat_diff *diff, FILE *out)
{
    side_each (side) {
        const struct stat_result *result = &diff->results[side];

        text_print_line(out, "%s: %s, %zu run%s%s%s", side_names[side], diff->paths[side],
                        result->runs, plural(result->runs), *result->target ? " of " : "",
                        result->target);
    }
    fputc('\n', out);
}

static void print_verdicts(const struct stat_diff *diff, FILE *out)
{
    const struct verdict *old = &diff->results[SIDE_OLD].verdict;
    const struct verdict *new = &diff->results[SIDE_NEW].verdict;

    if (!old->summary || !new->summary || strcmp(old->bound, new->bound) == 0)
        return;
    side_each (side)
        text_print_line(out, "The %s verdict: %s", side_names[side],
                        diff->results[side].verdict.summary);
}

static void print_summary(const struct stat_diff *diff, const struct summary *summary, FILE *out)
{
    size_t real = summary->by_significance[SIGNIFICANCE_REAL];
    size_t tested = real + summary->by_significance[SIGNIFICANCE_NOISE];

    fputc('\n', out);
    if (summary->has_estimates)
        fputs("~ marks an estimate from part of the time.\n", out);
    if (summary->unmeasured)
        fprintf(out, "Measured in neither, and left out: %zu.\n", summary->unmeasured);
    side_each (side) {
        if (tested && diff->results[side].runs < 2)
            fprintf(out, "The one %s run is taken to scatter as the %s ones do.\n",
                    side_names[side], side_names[!side]);
    }
    if (tested)
        fprintf(out, "%zu of %zu figures changed by more than noise.\n", real, tested);
    else if (summary->by_significance[SIGNIFICANCE_UNKNOWN])
        fputs("Single runs cannot tell a change from noise: measure with `perch stat -r 5`.\n",
              out);
    print_verdicts(diff, out);
    if (real)
        fputs("To see which functions changed, `perch record` both and diff the captures.\n", out);
}

void stat_diff_print(const struct stat_diff *diff, const struct gates *gates, FILE *out)
{
    AUTO_FREE_WITH(table_free) struct table table = {0};
    struct summary summary = {0};
    bool has_repeats = diff->results[SIDE_OLD].runs > 1 || diff->results[SIDE_NEW].runs > 1;

    table_columns(&table,
                  has_repeats ? "<|>old|>new|>change|>95% interval|<" : "<|>old|>new|>change|>|<");
    vec_each (pair, &diff->pairs)
        add_row(&table, pair, &summary);
    print_inputs(diff, out);
    table_print(&table, out);
    print_summary(diff, &summary, out);
    diff_print_gates(gates, out);
}

void stat_diff_write_json(const struct stat_diff *diff, const struct gates *gates, FILE *out)
{
    struct json json;

    diff_begin_json(&json, out, "stat");
    side_each (side) {
        json_object(&json, side_names[side]);
        json_string(&json, "path", diff->paths[side]);
        json_string(&json, "target", diff->results[side].target);
        json_u64(&json, "runs", diff->results[side].runs);
        json_string(&json, "bound", diff->results[side].verdict.bound);
        json_end(&json);
    }
    json_double(&json, "confidence", CHANGE_CONFIDENCE);
    for (enum figure_group group = 0; group < GROUP_COUNT; group++) {
        json_object(&json, group_keys[group]);
        vec_each (pair, &diff->pairs) {
            if (pair->group != group)
                continue;
            json_object(&json, pair->change.name);
            diff_write_change(&json, &pair->change);
            json_end(&json);
        }
        json_end(&json);
    }
    diff_end_json(&json, &diff->caveats, gates);
}
