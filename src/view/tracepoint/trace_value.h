/* The values in a tracepoint's print format, and C's operators on them, for any word size. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* An operation on a VALUE_FAULT gives a fault. Otherwise, one on a VALUE_UNKNOWN is unknown. */
enum trace_value_kind {
    VALUE_NUMBER,
    VALUE_BYTES,   /* a string or an array */
    VALUE_UNKNOWN, /* it depends on a variable or a type that only the kernel has */
    VALUE_FAULT,   /* the format makes no sense for this sample */
};

struct trace_value {
    enum trace_value_kind kind;
    uint8_t size; /* in bytes: of the number, or of each item of an array */
    bool is_signed;
    uint64_t number; /* extended to 64 bits; for VALUE_BYTES, the length in bytes */
    const uint8_t *bytes;
};

#define TRACE_FAULT ((struct trace_value){.kind = VALUE_FAULT})
#define TRACE_UNKNOWN ((struct trace_value){.kind = VALUE_UNKNOWN})

/* The code of a two-character operator. A one-character operator's code is that character. */
#define TRACE_OPERATOR(first, second) ((first) << 8 | (second))

/* trace_number truncates `number` to `size` bytes, from 1 to 8. trace_bytes borrows `bytes`. */
struct trace_value trace_number(uint64_t number, unsigned size, bool is_signed);
struct trace_value trace_bytes(const void *bytes, size_t size);

/* Applies a binary operator, with C's conversions. '[' indexes an array. */
struct trace_value trace_operate(int operation, struct trace_value left, struct trace_value right);

/* Converts `value` to the common type of `value` and `other`, by C's arithmetic conversions. */
struct trace_value trace_balance(struct trace_value value, struct trace_value other);
