/* The layouts are those of include/uapi/linux/perf_event.h. */

#include "capture/format/record.h"

/* A leading or trailing field; 0 if the layout lacks it. */
static uint64_t word_at(const uint8_t *base, int offset)
{
    uint64_t word = 0;

    if (offset)
        __builtin_memcpy(&word, base + offset, sizeof(word));
    return word;
}

/* All of a capture's events keep the id at one offset, so the first tells where. 0 if none. */
static uint64_t find_id(const struct sample_layout *first, const struct perf_event_header *bytes)
{
    const uint8_t *start = (const uint8_t *)bytes;
    enum sample_field field = first->leading[SAMPLE_IDENTIFIER] ? SAMPLE_IDENTIFIER : SAMPLE_ID;

    if (bytes->type == PERF_RECORD_SAMPLE)
        return first->leading[field] + 8 <= bytes->size ? word_at(start, first->leading[field]) : 0;
    return bytes->size + first->trailing[field] >= (int)sizeof(*bytes)
               ? word_at(start + bytes->size, first->trailing[field])
               : 0;
}

static void take_thread(struct cursor *cursor, struct record *record)
{
    record->pid = (int32_t)cursor_u32(cursor);
    record->tid = (int32_t)cursor_u32(cursor);
}

/* The fields that a sample starts with, and that other records end with. */
static void take_common(const uint8_t *base, const int8_t *offsets, struct record *record)
{
    if (offsets[SAMPLE_TID]) {
        uint64_t ids = word_at(base, offsets[SAMPLE_TID]);

        record->pid = (int32_t)ids;
        record->tid = (int32_t)(ids >> 32);
    }
    if (offsets[SAMPLE_CPU])
        record->cpu = (int32_t)word_at(base, offsets[SAMPLE_CPU]);
    record->time = word_at(base, offsets[SAMPLE_TIME]);
    record->stream_id = word_at(base, offsets[SAMPLE_STREAM_ID]);
}

static inline struct cursor take_field(struct cursor *body, const struct field_layout *field)
{
    struct cursor ahead = *body;
    uint64_t count = field->field == SAMPLE_RAW ? cursor_u32(&ahead) : cursor_u64(&ahead);

    return cursor_slice(body,
                        field->field == SAMPLE_REST ? body->left : sample_field_size(field, count));
}

static void take_stack(struct cursor field, struct record_sample *sample)
{
    size_t room = (size_t)cursor_u64(&field);

    if (!room)
        return;
    sample->stack = cursor_take(&field, room);

    uint64_t filled = cursor_u64(&field);

    sample->stack_size = (size_t)MIN(filled, room);
    if (ALIGN_UP(sample->stack_size, 8) < room) {
        sample->after_stack = sample->stack + ALIGN_UP(sample->stack_size, 8);
        sample->after_stack_count = (room - ALIGN_UP(sample->stack_size, 8)) / 8;
    }
}

static void take_sample(struct cursor *body, struct record *record)
{
    const struct perf_event_attr *attr = &record->event->attr;
    const struct sample_layout *layout = &record->event->layout;
    const uint8_t *start = (const uint8_t *)record->bytes;
    struct record_sample *sample = &record->sample;

    if (!cursor_take(body, layout->leading_size - sizeof(*record->bytes)))
        return;
    take_common(start, layout->leading, record);
    sample->layout = layout;
    sample->ip = word_at(start, layout->leading[SAMPLE_IP]);
    sample->address = word_at(start, layout->leading[SAMPLE_ADDR]);
    if (layout->leading[SAMPLE_PERIOD])
        sample->period = word_at(start, layout->leading[SAMPLE_PERIOD]);
    else
        sample->period = attr->freq || !attr->sample_period ? 1 : attr->sample_period;

    sample_layout_each (later, layout) {
        struct cursor field = take_field(body, later);

        switch (later->field) {
        case SAMPLE_CALLCHAIN:
            sample->callchain_length = (size_t)cursor_u64(&field);
            sample->callchain = (const void *)field.next;
            break;
        case SAMPLE_RAW:
            sample->raw_size = cursor_u32(&field);
            sample->raw = field.next;
            break;
        case SAMPLE_REGS_USER:
            sample->registers_abi = cursor_u64(&field);
            sample->registers = sample->registers_abi ? field.next : NULL;
            break;
        case SAMPLE_STACK_USER:
            take_stack(field, sample);
            break;
        default:
            sample->unused_size += field.left;
        }
    }
}

struct cursor record_sample_field(const struct record *record, enum sample_field field)
{
    const struct sample_layout *layout = record->sample.layout;
    struct cursor body = cursor_over(record->bytes, record->bytes->size);

    cursor_take(&body, layout->leading_size);
    sample_layout_each (later, layout) {
        struct cursor bytes = take_field(&body, later);

        if (later->field == field)
            return bytes;
    }
    return cursor_over(NULL, 0);
}

static void take_file_identity(struct cursor *body, uint16_t misc, struct record_mapping *mapping)
{
    if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        size_t size = cursor_u32(body) & 0xff;
        const void *bytes = cursor_take(body, sizeof(mapping->build_id.bytes));

        mapping->build_id = build_id_from(bytes, bytes ? size : 0);
        return;
    }
    mapping->device_major = cursor_u32(body);
    mapping->device_minor = cursor_u32(body);
    mapping->inode = cursor_u64(body);
    mapping->inode_generation = cursor_u64(body);
}

static void take_mapping(struct cursor *body, struct record *record)
{
    struct record_mapping *mapping = &record->mapping;

    take_thread(body, record);
    mapping->start = cursor_u64(body);
    mapping->length = cursor_u64(body);
    mapping->file_offset = cursor_u64(body);
    if (record->type == PERF_RECORD_MMAP2) {
        take_file_identity(body, record->misc, mapping);
        mapping->protection = cursor_u32(body);
        mapping->flags = cursor_u32(body);
    }
    mapping->path = cursor_string(body);
}

static void take_kernel_symbol(struct cursor *body, struct record_mapping *mapping)
{
    mapping->start = cursor_u64(body);
    mapping->length = cursor_u32(body);
    cursor_u16(body);
    mapping->flags = cursor_u16(body);
    mapping->path = cursor_string(body);
}

static void take_other(struct cursor *body, struct record *record)
{
    const struct sample_layout *layout = &record->event->layout;

    if (layout->trailer_size <= body->left)
        take_common(body->next + body->left, layout->trailing, record);
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        take_mapping(body, record);
        break;
    case PERF_RECORD_KSYMBOL:
        take_kernel_symbol(body, &record->mapping);
        break;
    case PERF_RECORD_COMM:
        take_thread(body, record);
        record->comm = cursor_string(body);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        record->pid = (int32_t)cursor_u32(body);
        record->other.pid = (int32_t)cursor_u32(body);
        record->tid = (int32_t)cursor_u32(body);
        record->other.tid = (int32_t)cursor_u32(body);
        break;
    case PERF_RECORD_SWITCH_CPU_WIDE:
        record->other.pid = (int32_t)cursor_u32(body);
        record->other.tid = (int32_t)cursor_u32(body);
        break;
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES:
        if (record->type == PERF_RECORD_LOST)
            cursor_u64(body); /* the id again */
        record->lost = cursor_u64(body);
        break;
    default:
        break;
    }
}

bool record_decode_as(const struct capture_event *event, uint64_t id,
                      const struct perf_event_header *bytes, struct record *record)
{
    struct cursor body = record_body(bytes);

    memset(record, 0, sizeof(*record));
    record->type = bytes->type;
    record->misc = bytes->misc;
    record->bytes = bytes;
    record->cpu = record->pid = record->tid = -1;
    record->id = id;
    record->event = event;
    if (record->type == PERF_RECORD_SAMPLE)
        take_sample(&body, record);
    else
        take_other(&body, record);
    return !body.overrun;
}

int record_decode(const struct capture *capture, const struct perf_event_header *bytes,
                  struct record *record, struct error *err)
{
    if (!capture->events.count)
        return error_set(err, EBADMSG, "a record comes before any event is described");

    const struct capture_event *first = capture->events.items[0];
    uint64_t id = find_id(&first->layout, bytes);
    const struct capture_event *event =
        capture->events.count > 1 && id ? map_get(&capture->event_by_id, id) : first;

    if (!event && bytes->type == PERF_RECORD_SAMPLE)
        return error_set(err, ENOENT, "a sample belongs to no event");
    if (!record_decode_as(event ?: first, id, bytes, record))
        return error_set(err, EBADMSG, "a record of type %u is too short for its fields",
                         record->type);
    return 0;
}

bool record_register(const struct record *record, unsigned index, uint64_t *value)
{
    uint64_t mask = record->event->attr.sample_regs_user;

    if (!record->sample.registers || index >= 64 || !(mask >> index & 1))
        return false;

    size_t position = record_register_position(mask, index);

    memcpy(value, (const uint8_t *)record->sample.registers + 8 * position, sizeof(*value));
    return true;
}
