#include "analysis/gate.h"

#include <errno.h>
#include <math.h>
#include <strings.h>

#include "base/number.h"

/* So that 1.0 to 1.1 is not more than +10%. */
#define ROUNDING 1e-12

int gates_parse(struct gates *gates, const string_vec *texts, struct error *err)
{
    vec_each (text, texts) {
        struct gate *gate = vec_push(&gates->list, (struct gate){0});
        int status = condition_parse(*text, &gates->arena, &gate->condition, err);

        if (status)
            return status;
        if (!number_parse_double(gate->condition.amount, &gate->amount))
            return error_usage(err, "'%s' in '%s' is not a number", gate->condition.amount, *text);
        if (gate->condition.is_percent)
            gate->amount /= 100;
        gate->suggestion.typed = gate->condition.name;
    }
    return 0;
}

void gates_free(struct gates *gates)
{
    vec_free(&gates->list);
    arena_free(&gates->arena);
}

static bool has_sign(const struct gate *gate)
{
    return gate->condition.amount[0] == '+' || gate->condition.amount[0] == '-';
}

static bool is_fraction(const struct change *change)
{
    return strcmp(change->unit, "%") == 0;
}

static void measure(struct gate *gate, const struct change *change)
{
    double difference = change_difference(change);

    gate->change = change;
    if (gate->condition.is_percent && (has_sign(gate) || !is_fraction(change))) {
        gate->subject = GATE_RELATIVE_CHANGE;
        gate->value = change_fraction(change, difference);
    } else {
        gate->subject = has_sign(gate) ? GATE_DIFFERENCE : GATE_NEW_VALUE;
        gate->value = has_sign(gate) ? difference : change->values[SIDE_NEW];
    }
}

static enum gate_outcome judge(const struct gate *gate, bool excuses_noise)
{
    bool is_at_limit = fabs(gate->value - gate->amount) <= ROUNDING * fabs(gate->amount);

    if (isnan(gate->value))
        return GATE_UNMEASURED;
    if (!condition_holds(&gate->condition, is_at_limit ? gate->amount : gate->value, gate->amount))
        return GATE_PASSED;
    return excuses_noise && gate->subject != GATE_NEW_VALUE &&
                   change_significance(gate->change) == SIGNIFICANCE_NOISE
               ? GATE_EXCUSED
               : GATE_FAILED;
}

static bool is_named_exactly(const struct gate *gate)
{
    return gate->change && strcmp(gate->change->name, gate->condition.name) == 0;
}

void gates_offer(struct gates *gates, const struct change *change)
{
    vec_each (gate, &gates->list) {
        struct gate trial = *gate;

        if (strcasecmp(change->name, gate->condition.name) != 0) {
            suggestion_offer(&gate->suggestion, change->name);
            continue;
        }
        measure(&trial, change);
        trial.outcome = judge(&trial, gates->excuses_noise);
        if (is_named_exactly(&trial) == is_named_exactly(gate) ? trial.outcome > gate->outcome
                                                               : is_named_exactly(&trial))
            *gate = trial;
    }
}

static int check_gate(const struct gate *gate, struct error *err)
{
    const struct condition *condition = &gate->condition;

    if (!gate->change) {
        error_usage(err, "neither file has '%s'", condition->name);
        if (gate->suggestion.best)
            error_remedy(err, "Did you mean %s?", gate->suggestion.best);
        else
            error_remedy(err, "Without --fail-if, diff lists the names.");
        return -EINVAL;
    }
    if (gate->subject == GATE_RELATIVE_CHANGE && !has_sign(gate) && !condition->is_above) {
        error_usage(err, "'%s' could mean a fall or a rise", condition->text);
        error_remedy(err, "Give the sign: '%s<-%s%%' fails on a fall.", condition->name,
                     condition->amount);
        return -EINVAL;
    }
    if (is_fraction(gate->change) && !condition->is_percent && fabs(gate->amount) >= 1) {
        error_usage(err, "%s is a fraction of 1, which '%s' is not", condition->name,
                    condition->amount);
        error_remedy(err, "Write 5%% or 0.05 for its value, and +0.05 for a rise of five points.");
        return -EINVAL;
    }
    return 0;
}

int gates_check(const struct gates *gates, struct error *err)
{
    int status = 0;

    for (size_t i = 0; !status && i < gates->list.count; i++)
        status = check_gate(&gates->list.items[i], err);
    return status;
}

bool gates_have_failed(const struct gates *gates)
{
    vec_each (gate, &gates->list) {
        if (gate_has_failed(gate))
            return true;
    }
    return false;
}
