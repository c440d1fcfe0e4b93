#include "profile/weight_unit.h"

#include "base/vec.h"

#define PLAIN_COUNT(plural, heading, singular, suffix)                                      \
    {                                                                                       \
        .name = (plural), .title = (heading), .noun = (singular), .format = format_count,   \
        .symbol = "", .per_symbol = 1, .pprof_unit = "count", .callgrind_suffix = (suffix), \
        .firefox_type = "samples", .per_firefox_weight = 1, .per_folded_weight = 1          \
    }

const struct weight_unit weight_units[UNIT_COUNT] = {
    [UNIT_SAMPLES] = PLAIN_COUNT("samples", "Samples", "sample", " (samples)"),
    [UNIT_EVENTS] = PLAIN_COUNT("events", "Period", NULL, ""),
    [UNIT_BLOCKS] = PLAIN_COUNT("blocks", "Blocks", "block", " (blocks)"),
    [UNIT_CALLS] = PLAIN_COUNT("calls", "Calls", "call", " (calls)"),
    [UNIT_NANOSECONDS] = {.name = "nanoseconds",
                          .title = "Period",
                          .format = format_duration,
                          .symbol = "s",
                          .per_symbol = NS_PER_S,
                          .pprof_unit = "nanoseconds",
                          .callgrind_suffix = " (ns)",
                          .firefox_type = "tracing-ms",
                          .per_firefox_weight = NS_PER_MS,
                          .per_folded_weight = NS_PER_US},
    [UNIT_BYTES] = {.name = "bytes",
                    .title = "Bytes",
                    .format = format_size,
                    .symbol = "B",
                    .per_symbol = 1,
                    .pprof_unit = "bytes",
                    .callgrind_suffix = " (bytes)",
                    .firefox_type = "bytes",
                    .per_firefox_weight = 1,
                    .per_folded_weight = 1},
};

const struct weight_unit *weight_unit_of_symbol(const char *symbol)
{
    return array_find(unit, weight_units, *symbol && strcmp(unit->symbol, symbol) == 0);
}

void weight_append(const struct weight_unit *unit, uint64_t weight, const char *event,
                   struct buffer *text)
{
    buffer_put_text(text, unit->format(weight).text);
    if (!*unit->symbol)
        buffer_print(text, " %s%s", unit->noun ?: event, unit->noun && weight != 1 ? "s" : "");
}
