/*
 * Where the fields of a sample lie, worked out once from its event's attribute. The decoder, the
 * encoder and the recorder's queue all follow this layout.
 *
 *   a sample:        header | leading fields, a word each | later fields, of varying sizes
 *   another record:  header | its own fields | with sample_id_all, some leading fields again
 */
#pragma once

#include <linux/perf_event.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Every field, in the order that perf_output_sample() of the kernel writes them: its PERF_SAMPLE_
 * name, and its shape (see sample_layout.c). A field that perch does not use needs only its row.
 */
#define SAMPLE_FIELDS(FIELD)      \
    FIELD(IDENTIFIER, WORD)       \
    FIELD(IP, WORD)               \
    FIELD(TID, WORD)              \
    FIELD(TIME, WORD)             \
    FIELD(ADDR, WORD)             \
    FIELD(ID, WORD)               \
    FIELD(STREAM_ID, WORD)        \
    FIELD(CPU, WORD)              \
    FIELD(PERIOD, WORD)           \
    FIELD(READ, COUNTERS)         \
    FIELD(CALLCHAIN, WORDS)       \
    FIELD(RAW, RAW)               \
    FIELD(BRANCH_STACK, BRANCHES) \
    FIELD(REGS_USER, USER_REGS)   \
    FIELD(STACK_USER, STACK)      \
    FIELD(WEIGHT, WORD)           \
    FIELD(WEIGHT_STRUCT, WORD)    \
    FIELD(DATA_SRC, WORD)         \
    FIELD(TRANSACTION, WORD)      \
    FIELD(REGS_INTR, INTR_REGS)   \
    FIELD(PHYS_ADDR, WORD)        \
    FIELD(CGROUP, WORD)           \
    FIELD(DATA_PAGE_SIZE, WORD)   \
    FIELD(CODE_PAGE_SIZE, WORD)

#define SAMPLE_FIELD_NAME(name, shape) SAMPLE_##name,

enum sample_field {
    SAMPLE_FIELDS(SAMPLE_FIELD_NAME)
    /* The rest of the record: PERF_SAMPLE_AUX, and the fields of kernels newer than the table. */
    SAMPLE_REST,
};

enum {
    SAMPLE_LEADING_COUNT = SAMPLE_READ,
    SAMPLE_LATER_COUNT = SAMPLE_REST + 1 - SAMPLE_LEADING_COUNT,
};

/* A field after the leading ones. sample_field_size gives its size, which may vary by sample. */
struct field_layout {
    uint8_t field; /* enum sample_field */
    uint8_t item_size;
    uint16_t base_size;   /* with a count of 0 */
    uint16_t size_if_any; /* added if the count is not 0 */
    uint64_t format;      /* the attribute's mask for this field, such as read_format; or 0 */
};

struct sample_layout {
    /*
     * Byte offsets by enum sample_field, 0 if absent. `leading` counts from a sample's start.
     * `trailing` is negative, and counts from the end of a record that is not a sample.
     */
    int8_t leading[SAMPLE_LEADING_COUNT];
    int8_t trailing[SAMPLE_LEADING_COUNT];
    uint8_t leading_size; /* with the header */
    uint8_t trailer_size;

    uint8_t later_count;
    struct field_layout later[SAMPLE_LATER_COUNT]; /* those that are present, in order */
    uint16_t reserved_size; /* a sample's largest size, without variable-length items */
};

void sample_layout_init(struct sample_layout *layout, const struct perf_event_attr *attr);

/* NULL if the layout lacks that later field. */
const struct field_layout *sample_layout_find(const struct sample_layout *layout,
                                              enum sample_field field);

#define sample_layout_each(item, layout)                    \
    for (const struct field_layout *item = (layout)->later; \
         (item) < (layout)->later + (layout)->later_count; (item)++)

/*
 * A later field's size, from its first 8 bytes. A damaged count gives a size that fits no record.
 * Not for SAMPLE_REST, which has no count and ends with the record.
 */
static inline size_t sample_field_size(const struct field_layout *field, uint64_t first_word)
{
    uint64_t count = field->field == SAMPLE_RAW ? (uint32_t)first_word : first_word;

    return field->base_size + (count ? field->size_if_any : 0) +
           field->item_size * (count < UINT16_MAX ? (size_t)count : UINT16_MAX);
}
