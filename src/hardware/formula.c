#include "hardware/formula.h"

#include <ctype.h>
#include <math.h>

#include "base/text.h"

/*
 * A formula has + - * / and brackets over numbers and names. A name may hold a hyphen, so a minus
 * has spaces round it. Any fault makes the value NAN.
 */
struct formula_parser {
    const struct core *core;
    const char *next;
    const struct named_count *counts;
    size_t count;
    double last_divisor;
};

static size_t name_length(const char *text)
{
    size_t length = 0;

    if (!isalpha((unsigned char)*text))
        return 0;
    while (isalnum((unsigned char)text[length]) || (text[length] && strchr("_.-", text[length])))
        length++;
    return length;
}

static const char *canonical_name(const struct core *core, const char *name)
{
    const struct core_event *event = core_find_event(core, name);

    return event ? event->name : name;
}

static double name_value(const struct formula_parser *parser, const char *name)
{
    if (strcmp(name, METRIC_SLOTS) == 0)
        return parser->core->slots;
    name = canonical_name(parser->core, name);
    const struct named_count *found =
        items_find(each, parser->counts, parser->count, strcmp(each->name, name) == 0);
    return found ? found->value : NAN;
}

static bool accept(struct formula_parser *parser, char symbol)
{
    parser->next += strspn(parser->next, " ");
    if (*parser->next != symbol)
        return false;
    parser->next++;
    return true;
}

static double read_sum(struct formula_parser *parser);

static double read_operand(struct formula_parser *parser)
{
    if (accept(parser, '(')) {
        double value = read_sum(parser);

        return accept(parser, ')') ? value : NAN;
    }

    const char *start = parser->next;
    size_t length = name_length(start);

    if (length) {
        AUTO_FREE char *name = memory_copy(start, length);

        parser->next += length;
        return name_value(parser, name);
    }

    char *end;
    double number = strtod(start, &end);

    parser->next = end;
    return end == start ? NAN : number;
}

static double read_product(struct formula_parser *parser)
{
    for (double value = read_operand(parser);;) {
        if (accept(parser, '*')) {
            value *= read_operand(parser);
        } else if (accept(parser, '/')) {
            double divisor = read_operand(parser);

            parser->last_divisor = divisor;
            value = divisor > 0 ? value / divisor : NAN;
        } else {
            return value;
        }
    }
}

static double read_sum(struct formula_parser *parser)
{
    for (double value = read_product(parser);;) {
        if (accept(parser, '+'))
            value += read_product(parser);
        else if (accept(parser, '-'))
            value -= read_product(parser);
        else
            return value;
    }
}

bool metric_formula_evaluate(const struct core *core, const char *formula,
                             const struct named_count *counts, size_t count,
                             struct metric_value *result)
{
    struct formula_parser parser = {core, formula, counts, count, 1};

    result->value = read_sum(&parser);
    result->weight = parser.last_divisor;
    return isfinite(result->value) && !*parser.next;
}

void metric_formula_events(const struct core *core, const char *formula, struct arena *arena,
                           string_vec *events)
{
    while (*formula) {
        size_t length = name_length(formula);

        if (!length) {
            char *end = (char *)formula + 1;

            if (isdigit((unsigned char)*formula))
                (void)strtod(formula, &end);
            formula = end;
            continue;
        }

        const char *name = canonical_name(core, arena_copy(arena, formula, length));
        if (strcmp(name, METRIC_SLOTS) != 0 && strcmp(name, METRIC_SECONDS) != 0 &&
            strcmp(name, METRIC_CPU_SECONDS) != 0 && !string_vec_has(events, name))
            vec_push(events, name);
        formula += length;
    }
}
