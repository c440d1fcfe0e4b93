#include "view/durations.h"

#include <inttypes.h>
#include <math.h>

#include "base/io/table.h"
#include "base/memory.h"

#define FULL_BAR "****************************************"

enum {
    HIGHEST_OCTAVE = 62 /* so that its upper end fits in 64 bits */
};

struct number_text format_milliseconds(uint64_t nanoseconds)
{
    return format_short("%" PRIu64 ".%03u", (uint64_t)(nanoseconds / NS_PER_MS),
                        (unsigned)(nanoseconds % NS_PER_MS / NS_PER_US));
}

struct number_text format_timestamp(uint64_t nanoseconds)
{
    return format_short("%" PRIu64 ".%06u", (uint64_t)(nanoseconds / NS_PER_S),
                        (unsigned)(nanoseconds % NS_PER_S / NS_PER_US));
}

void json_milliseconds(struct json *json, const char *key, uint64_t nanoseconds)
{
    json_double(json, key, (double)nanoseconds / NS_PER_MS);
}

void json_known_milliseconds(struct json *json, const char *key, bool is_known,
                             uint64_t nanoseconds)
{
    json_double(json, key, is_known ? (double)nanoseconds / NS_PER_MS : NAN);
}

void json_seconds(struct json *json, const char *key, uint64_t nanoseconds)
{
    json_double(json, key, (double)nanoseconds / NS_PER_S);
}

/* The exponent of the highest power of two that is not above `value`; 0 for 0. */
static unsigned octave_of(uint64_t value)
{
    return MIN(63U - (unsigned)__builtin_clzll(value | 1), HIGHEST_OCTAVE);
}

static uint64_t octave_start(unsigned power)
{
    return 1ULL << power % 64;
}

void print_duration_histogram(const struct distribution *durations, const char *title,
                              const char *prefix, FILE *out)
{
    AUTO_FREE char *indent = string_format("%s  ", prefix);
    AUTO_FREE_WITH(table_free) struct table table = {.indent = indent};
    unsigned first = octave_of(durations->least), last = octave_of(durations->most);
    uint64_t tallest = 1;

    table_columns(&table, ">From|>Below");
    table_column(&table, title, TABLE_RIGHT);
    table_column(&table, "", TABLE_LEFT);
    for (unsigned power = first; power <= last; power++)
        tallest = MAX(tallest, distribution_count_in_octave(durations, power));
    for (unsigned power = first; power <= last; power++) {
        uint64_t count = distribution_count_in_octave(durations, power);

        table_text(&table, format_duration(octave_start(power)).text);
        table_text(&table, format_duration(octave_start(power + 1)).text);
        table_text(&table, format_count(count).text);
        table_cell(&table, "%.*s", (int)((count * strlen(FULL_BAR) + tallest - 1) / tallest),
                   FULL_BAR);
    }
    table_print(&table, out);
}

void json_duration_figures(struct json *json, const struct distribution *durations)
{
    static const char *const keys[] = {"min_ms", "median_ms", "avg_ms", "p99_ms", "max_ms"};
    const uint64_t times[] = {durations->least, distribution_percentile(durations, 50),
                              distribution_mean(durations), distribution_percentile(durations, 99),
                              durations->most};

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_known_milliseconds(json, keys[i], durations->count, times[i]);
}

void json_duration_histogram(struct json *json, const struct distribution *durations,
                             const char *count_key)
{
    json_array(json, "histogram");
    for (unsigned power = octave_of(durations->least);
         durations->count && power <= octave_of(durations->most); power++) {
        json_object(json, NULL);
        json_milliseconds(json, "from_ms", octave_start(power));
        json_milliseconds(json, "below_ms", octave_start(power + 1));
        json_u64(json, count_key, distribution_count_in_octave(durations, power));
        json_end(json);
    }
    json_end(json);
}
