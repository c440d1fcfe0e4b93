#include "base/condition.h"

#include <string.h>

#include "base/text.h"

int condition_parse(const char *text, struct arena *arena, struct condition *condition,
                    struct error *err)
{
    char *name = arena_string(arena, text);
    char *sign = NULL;

    /* Take the last < or >, since a function's name may contain them too. */
    for (char *next = name; (next = strpbrk(next, "<>")); next++)
        sign = next;
    if (sign) {
        *condition = (struct condition){.text = text_trim(arena_string(arena, text)),
                                        .is_above = *sign == '>',
                                        .allows_equal = sign[1] == '='};
        *sign = '\0';

        char *amount = text_trim(sign + 1 + condition->allows_equal);

        condition->is_percent = text_ends_with(amount, "%");
        if (condition->is_percent)
            amount[strlen(amount) - 1] = '\0';
        condition->name = text_trim(name);
        condition->amount = text_trim(amount);
        if (*condition->name && *condition->amount)
            return 0;
    }
    error_usage(err, "'%s' is not a condition", text);
    return error_remedy(
        err, "Write NAME>AMOUNT or NAME<AMOUNT, in quotes, or the shell takes the sign.");
}

bool condition_holds(const struct condition *condition, double value, double limit)
{
    if (value == limit)
        return condition->allows_equal;
    return condition->is_above ? value > limit : value < limit;
}
