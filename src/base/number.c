#include "base/number.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

struct unit {
    const char *name;
    uint64_t factor;
};

bool number_parse_u64(const char *text, uint64_t *value)
{
    char *end;

    if (!isdigit((unsigned char)*text))
        return false;
    errno = 0;

    uint64_t number = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);

    if (errno || *end)
        return false;
    *value = number;
    return true;
}

bool number_parse_double(const char *text, double *value)
{
    char *end;
    double number = strtod(text, &end);

    if (end == text || *end || !isfinite(number))
        return false;
    *value = number;
    return true;
}

static bool parse_scaled(const char *text, const struct unit *units, size_t count, uint64_t *value)
{
    char *end;
    double number = strtod(text, &end);

    if (end == text)
        return false;
    while (*end == ' ')
        end++;
    for (size_t i = 0; i < count; i++) {
        double scaled = round(number * (double)units[i].factor);

        if (strcasecmp(end, units[i].name) == 0 && scaled >= 0 && scaled < 0x1p63) {
            *value = (uint64_t)scaled;
            return true;
        }
    }
    return false;
}

bool number_parse_size(const char *text, uint64_t *bytes)
{
    static const struct unit units[] = {
        {"", 1},          {"B", 1},          {"K", KIB},         {"KB", KIB},
        {"KiB", KIB},     {"M", MIB},        {"MB", MIB},        {"MiB", MIB},
        {"G", KIB * MIB}, {"GB", KIB * MIB}, {"GiB", KIB * MIB},
    };

    return parse_scaled(text, units, COUNT_OF(units), bytes);
}

bool number_parse_duration(const char *text, uint64_t *nanoseconds)
{
    static const struct unit units[] = {
        {"", NS_PER_S},          {"ns", 1},
        {"us", NS_PER_US},       {"ms", NS_PER_MS},
        {"s", NS_PER_S},         {"m", 60 * NS_PER_S},
        {"min", 60 * NS_PER_S},  {"h", 3600 * NS_PER_S},
        {"d", 86400 * NS_PER_S},
    };

    return parse_scaled(text, units, COUNT_OF(units), nanoseconds);
}

struct number_text format_short(const char *format, ...)
{
    struct number_text result;

    FORMAT_ARGUMENTS(result.text, format);
    return result;
}

struct number_text format_count(uint64_t count)
{
    struct number_text result = {0};
    char digits[24];
    int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);
    char *next = result.text;

    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *next++ = ',';
        *next++ = digits[i];
    }
    return result;
}

/* `units` rise from one whose factor is 1. */
static struct number_text format_scaled(uint64_t value, const struct unit *units, size_t count)
{
    size_t unit = count - 1;

    while (unit && value < units[unit].factor)
        unit--;
    return format_short("%.*f %s", unit ? 1 : 0, (double)value / (double)units[unit].factor,
                        units[unit].name);
}

struct number_text format_size(uint64_t bytes)
{
    static const struct unit units[] = {{"B", 1}, {"KiB", KIB}, {"MiB", MIB}, {"GiB", KIB * MIB}};

    return format_scaled(bytes, units, COUNT_OF(units));
}

struct number_text format_duration(uint64_t nanoseconds)
{
    static const struct unit units[] = {
        {"ns", 1}, {"us", NS_PER_US}, {"ms", NS_PER_MS}, {"s", NS_PER_S}};

    return format_scaled(nanoseconds, units, COUNT_OF(units));
}
