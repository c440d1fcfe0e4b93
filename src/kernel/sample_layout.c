#include "kernel/sample_layout.h"

#include "base/vec.h"

#define BRANCH_HAS_COUNTERS (1U << 19) /* newer than the headers that we build with */

enum field_shape {
    SHAPE_WORD,
    SHAPE_WORDS,     /* u64 count; u64 words[count] */
    SHAPE_COUNTERS,  /* what read() gives for attr.read_format */
    SHAPE_RAW,       /* u32 size; u8 bytes[size] */
    SHAPE_BRANCHES,  /* u64 count; perhaps a hardware index; the branches */
    SHAPE_USER_REGS, /* u64 abi; unless that is 0, a word for each bit of the attribute's mask */
    SHAPE_INTR_REGS,
    SHAPE_STACK, /* u64 size; u8 bytes[size]; unless the size is 0, u64 filled_size */
};

#define FIELD_ROW(name, shape) {PERF_SAMPLE_##name, SHAPE_##shape},

static const struct {
    uint32_t bit;
    enum field_shape shape;
} fields[] = {SAMPLE_FIELDS(FIELD_ROW)};

/* The kernel's struct sample_id. */
static const uint8_t trailer_fields[] = {SAMPLE_TID,       SAMPLE_TIME, SAMPLE_ID,
                                         SAMPLE_STREAM_ID, SAMPLE_CPU,  SAMPLE_IDENTIFIER};

static uint16_t word_for_each(uint64_t bits)
{
    return (uint16_t)(8 * __builtin_popcountll(bits));
}

static struct field_layout lay_out_counters(uint64_t format)
{
    uint16_t times =
        word_for_each(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
    uint8_t counter = (uint8_t)(8 + word_for_each(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST)));

    if (format & PERF_FORMAT_GROUP)
        return (struct field_layout){
            .base_size = 8 + times, .item_size = counter, .format = format};
    return (struct field_layout){.base_size = counter + times, .format = format};
}

static struct field_layout lay_out(enum field_shape shape, const struct perf_event_attr *attr)
{
    uint64_t branches = attr->branch_sample_type;
    uint64_t registers = shape == SHAPE_USER_REGS ? attr->sample_regs_user : attr->sample_regs_intr;

    switch (shape) {
    case SHAPE_WORD:
        break;
    case SHAPE_WORDS:
        return (struct field_layout){.base_size = 8, .item_size = 8};
    case SHAPE_COUNTERS:
        return lay_out_counters(attr->read_format);
    case SHAPE_RAW:
        return (struct field_layout){.base_size = 4, .item_size = 1};
    case SHAPE_BRANCHES:
        return (struct field_layout){.base_size = branches & PERF_SAMPLE_BRANCH_HW_INDEX ? 16 : 8,
                                     .item_size = branches & BRANCH_HAS_COUNTERS ? 32 : 24,
                                     .format = branches};
    case SHAPE_USER_REGS:
    case SHAPE_INTR_REGS:
        return (struct field_layout){
            .base_size = 8, .size_if_any = word_for_each(registers), .format = registers};
    case SHAPE_STACK:
        return (struct field_layout){.base_size = 8, .item_size = 1, .size_if_any = 8};
    }
    return (struct field_layout){.base_size = 8};
}

static void add_later(struct sample_layout *layout, size_t name, struct field_layout field)
{
    field.field = (uint8_t)name;
    layout->later[layout->later_count++] = field;
    layout->reserved_size += ALIGN_UP(field.base_size, 8) + field.size_if_any;
}

void sample_layout_init(struct sample_layout *layout, const struct perf_event_attr *attr)
{
    uint64_t left = attr->sample_type;

    *layout = (struct sample_layout){.leading_size = sizeof(struct perf_event_header)};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (!(left & fields[i].bit))
            continue;
        left -= fields[i].bit;
        if (i < SAMPLE_LEADING_COUNT) {
            layout->leading[i] = (int8_t)layout->leading_size;
            layout->leading_size += 8;
        } else {
            add_later(layout, i, lay_out(fields[i].shape, attr));
        }
    }
    if (left)
        add_later(layout, SAMPLE_REST,
                  (struct field_layout){.base_size = word_for_each(left), .format = left});
    layout->reserved_size += layout->leading_size;

    for (size_t i = COUNT_OF(trailer_fields); attr->sample_id_all && i--;) {
        if (layout->leading[trailer_fields[i]]) {
            layout->trailer_size += 8;
            layout->trailing[trailer_fields[i]] = (int8_t)-layout->trailer_size;
        }
    }
}

const struct field_layout *sample_layout_find(const struct sample_layout *layout,
                                              enum sample_field field)
{
    return items_find(present, layout->later, layout->later_count, present->field == field);
}
