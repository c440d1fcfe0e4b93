#include "feature/diff/diff_output.h"

#include <math.h>

#include "base/io/colour.h"
#include "count/figure.h"
#include "profile/weight_unit.h"

enum {
    SCHEMA = 1
};

struct number_text diff_format_value(const char *unit, double value)
{
    bool is_msec = strcmp(unit, "msec") == 0;
    const struct weight_unit *known = weight_unit_of_symbol(is_msec ? "s" : unit);
    double weight = known ? value * (double)(is_msec ? NS_PER_MS : known->per_symbol) : -1;

    if (isnan(value))
        return (struct number_text){"-"};
    if (known && weight >= 0 && weight < 0x1p63)
        return known->format((uint64_t)(weight + 0.5));
    if (!*unit && value >= 0 && value < 0x1p63 && (value >= 1000 || value == floor(value)))
        return format_count((uint64_t)(value + 0.5));
    return metric_format(unit, value);
}

struct number_text diff_format_difference(const char *unit, double difference)
{
    if (strcmp(unit, "%") == 0)
        return format_short("%+.2f points", 100 * difference);
    return format_short("%c%s", difference < 0 ? '-' : '+',
                        diff_format_value(unit, fabs(difference)).text);
}

struct number_text diff_format_fraction(double fraction)
{
    double size = fabs(fraction);
    int decimals = size > 0 && size < 0.00005 ? (int)fmin(ceil(-log10(100 * size)), 12)
                                              : (size < 1) + (size < 0.01);

    return format_short(isinf(fraction) ? "from 0" : "%+.*f%%", decimals, 100 * fraction);
}

static void print_gate(const struct gate *gate, FILE *out)
{
    const struct change *change = gate->change;
    const char *condition = gate->condition.text;
    bool has_failed = gate_has_failed(gate);

    fprintf(out, "%s%s%s  ", colour_code(out, has_failed ? COLOUR_BAD : COLOUR_GOOD),
            has_failed ? "FAIL" : "pass", colour_code(out, COLOUR_PLAIN));
    if (gate->outcome == GATE_UNMEASURED)
        text_print_line(out, "%s: %s", condition, gate->reason);
    else if (gate->quantity == GATE_NEW_VALUE)
        text_print_line(out, "%s: the new value is %s", condition,
                        diff_format_value(change->unit, gate->value).text);
    else
        text_print_line(out, "%s: the change is %s%s", condition,
                        gate->quantity == GATE_DIFFERENCE
                            ? diff_format_difference(change->unit, gate->value).text
                            : diff_format_fraction(gate->value).text,
                        gate->outcome != GATE_PASSED &&
                                change_significance(change) == SIGNIFICANCE_NOISE
                            ? ", which is within noise"
                            : "");
}

void diff_print_gates(const struct gates *gates, FILE *out)
{
    if (gates->list.count)
        fputc('\n', out);
    vec_each (gate, &gates->list)
        print_gate(gate, out);
}

void diff_begin_json(struct json *json, FILE *out, const char *kind)
{
    json_begin_document(json, out, SCHEMA);
    json_string(json, "kind", kind);
}

void diff_write_change(struct json *json, const struct change *change)
{
    double difference = change_difference(change);
    enum significance significance = change_significance(change);

    side_each (side)
        json_double(json, side_names[side], change->values[side]);
    json_string(json, "unit", strcmp(change->unit, "%") == 0 ? FIGURE_FRACTION_UNIT : change->unit);
    json_double(json, "difference", difference);
    json_double(json, "change", change_fraction(change, difference));
    json_double(json, "change_low", change_fraction(change, difference - change->margin));
    json_double(json, "change_high", change_fraction(change, difference + change->margin));
    if (significance == SIGNIFICANCE_UNKNOWN)
        json_null(json, "significant");
    else
        json_bool(json, "significant", significance == SIGNIFICANCE_REAL);
    if (change->reason)
        json_string(json, "reason", change->reason);
}

void diff_end_json(struct json *json, const struct caveats *caveats, const struct gates *gates)
{
    static const char *const quantities[] = {"change", "difference", "new"};

    json_strings(json, "warnings", &caveats->texts);
    json_array(json, "gates");
    vec_each (gate, &gates->list) {
        json_object(json, NULL);
        json_string(json, "condition", gate->condition.text);
        json_string(json, "tests", quantities[gate->quantity]);
        json_double(json, "value", gate->value);
        json_bool(json, "failed", gate_has_failed(gate));
        if (gate->outcome == GATE_UNMEASURED)
            json_string(json, "reason", gate->reason);
        json_end(json);
    }
    json_end(json);
    json_bool(json, "failed", gates_have_failed(gates));
    json_end(json);
}
