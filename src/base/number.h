/*
 * Numbers as people type and read them. A parser returns false unless the whole text is a number,
 * and then leaves its output alone.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"

/* Decimal, or hexadecimal after 0x. */
bool number_parse_u64(const char *text, uint64_t *value);

/* Finite only. */
bool number_parse_double(const char *text, double *value);

/* Bytes: 4096, 512K, 1.5 MiB, 2g. Units are powers of 1024. */
bool number_parse_size(const char *text, uint64_t *bytes);

/* Seconds, unless followed by ns, us, ms, s, m, min, h or d. */
bool number_parse_duration(const char *text, uint64_t *nanoseconds);

/* Returned by value, for use within one expression: printf("%s", format_count(n).text). */
struct number_text {
    char text[96];
};

/* As snprintf: the text is cut at 95 bytes. */
struct number_text format_short(const char *format, ...) PRINTF_LIKE(1);

struct number_text format_count(uint64_t count);          /* 1,234,567 */
struct number_text format_size(uint64_t bytes);           /* 1.2 MiB */
struct number_text format_duration(uint64_t nanoseconds); /* 12.3 ms */

/* part / whole, or 0 if `whole` is 0. */
static inline double share_of(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

/* "s", or "" if `count` is 1. */
static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
