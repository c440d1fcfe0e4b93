#include "capture/format/record.h"

size_t record_begin(struct buffer *out, uint32_t type, uint16_t misc)
{
    struct perf_event_header header = {.type = type, .misc = misc};

    buffer_put(out, &header, sizeof(header));
    return out->size - sizeof(header);
}

static void put_zeros(struct buffer *out, size_t size)
{
    memset(buffer_extend(out, size), 0, size);
}

static void pad_from(struct buffer *out, size_t start)
{
    put_zeros(out, (start - out->size) & 7);
}

void record_finish(struct buffer *out, size_t start)
{
    pad_from(out, start);

    uint16_t size = (uint16_t)(out->size - start);

    memcpy(out->bytes + start + offsetof(struct perf_event_header, size), &size, sizeof(size));
}

static void put_if(struct buffer *out, uint64_t present, uint64_t value)
{
    if (present)
        buffer_put_u64(out, value);
}

static uint64_t pair(int32_t first, int32_t second)
{
    return map_pair((uint32_t)second, (uint32_t)first);
}

/* Fills a sample's leading fields, or another record's trailing ones. */
static void set_words(uint8_t *base, const int8_t *offsets, const struct record *record,
                      uint64_t id)
{
    const uint64_t words[SAMPLE_LEADING_COUNT] = {
        [SAMPLE_IDENTIFIER] = id,
        [SAMPLE_IP] = record->sample.ip,
        [SAMPLE_TID] = pair(record->pid, record->tid),
        [SAMPLE_TIME] = record->time,
        [SAMPLE_ADDR] = record->sample.address,
        [SAMPLE_ID] = id,
        [SAMPLE_STREAM_ID] = record->stream_id ?: id,
        [SAMPLE_CPU] = pair(record->cpu, 0),
        [SAMPLE_PERIOD] = record->sample.period,
    };

    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (offsets[i])
            __builtin_memcpy(base + offsets[i], &words[i], sizeof(*words));
    }
}

/* Grants as much of `wanted` as `*room` has left, which stays a multiple of 8. */
static size_t take_room(size_t *room, size_t wanted)
{
    size_t granted = MIN(wanted, *room);

    *room -= ALIGN_UP(granted, 8);
    return granted;
}

static void put_stack(struct buffer *out, size_t start, const struct record_sample *sample,
                      size_t room)
{
    size_t size = take_room(&room, sample->stack_size);
    size_t after = sample->after_stack_count <= room / 8 ? 8 * sample->after_stack_count : 0;

    buffer_put_u64(out, ALIGN_UP(size, 8) + after);
    buffer_put(out, sample->stack, size);
    pad_from(out, start);
    buffer_put(out, sample->after_stack, after);
    put_if(out, size + after, size);
}

static void put_unused(struct buffer *out, const struct record *record,
                       const struct field_layout *field, bool has_room)
{
    const struct sample_layout *stored_layout = has_room ? record->sample.layout : NULL;
    const struct field_layout *stored =
        stored_layout ? sample_layout_find(stored_layout, field->field) : NULL;

    if (stored && stored->format == field->format) {
        struct cursor bytes = record_sample_field(record, field->field);

        buffer_put(out, bytes.next, bytes.left);
    } else {
        put_zeros(out, field->base_size);
    }
}

static void put_sample(struct buffer *out, size_t start, const struct record *record, uint64_t id)
{
    const struct sample_layout *layout = &record->event->layout;
    const struct record_sample *sample = &record->sample;

    /* If not all fits, the stack is cut first, then the call chain. */
    size_t room = RECORD_SIZE_LIMIT - layout->reserved_size;
    size_t raw_size = take_room(&room, sample->raw_size);
    bool keeps_unused = sample->unused_size <= room && take_room(&room, sample->unused_size);
    size_t chain_size = take_room(&room, 8 * sample->callchain_length);

    buffer_extend(out, layout->leading_size - sizeof(struct perf_event_header));
    set_words(out->bytes + start, layout->leading, record, id);
    sample_layout_each (field, layout) {
        switch (field->field) {
        case SAMPLE_CALLCHAIN:
            buffer_put_u64(out, chain_size / 8);
            buffer_put(out, sample->callchain, chain_size);
            break;
        case SAMPLE_RAW:
            buffer_put_u32(out, (uint32_t)ALIGN_UP(raw_size + 4, 8) - 4);
            buffer_put(out, sample->raw, raw_size);
            pad_from(out, start);
            break;
        case SAMPLE_REGS_USER:
            buffer_put_u64(out, sample->registers_abi);
            if (sample->registers_abi)
                buffer_put(out, sample->registers, field->size_if_any);
            break;
        case SAMPLE_STACK_USER:
            put_stack(out, start, sample, room);
            break;
        default:
            put_unused(out, record, field, keeps_unused);
        }
    }
}

void record_put_name(struct buffer *out, size_t start, const char *name)
{
    buffer_put(out, name, strnlen(name, PATH_MAX - 1));
    put_zeros(out, 1);
    pad_from(out, start);
}

static void put_mapping(struct buffer *out, size_t start, const struct record *record)
{
    const struct record_mapping *mapping = &record->mapping;

    buffer_put_u64(out, pair(record->pid, record->tid));
    buffer_put_u64(out, mapping->start);
    buffer_put_u64(out, mapping->length);
    buffer_put_u64(out, mapping->file_offset);
    if (record->type == PERF_RECORD_MMAP2) {
        if (mapping->build_id.size) {
            buffer_put_u32(out, mapping->build_id.size);
            buffer_put(out, mapping->build_id.bytes, sizeof(mapping->build_id.bytes));
        } else {
            buffer_put_u32(out, mapping->device_major);
            buffer_put_u32(out, mapping->device_minor);
            buffer_put_u64(out, mapping->inode);
            buffer_put_u64(out, mapping->inode_generation);
        }
        buffer_put_u32(out, mapping->protection);
        buffer_put_u32(out, mapping->flags);
    }
    record_put_name(out, start, mapping->path);
}

/* False for a type that perch does not decode. */
static bool put_other(struct buffer *out, size_t start, const struct record *record, uint64_t id)
{
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        put_mapping(out, start, record);
        return true;
    case PERF_RECORD_COMM:
        buffer_put_u64(out, pair(record->pid, record->tid));
        record_put_name(out, start, record->comm);
        return true;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        buffer_put_u64(out, pair(record->pid, record->other.pid));
        buffer_put_u64(out, pair(record->tid, record->other.tid));
        buffer_put_u64(out, record->time);
        return true;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        put_if(out, record->type == PERF_RECORD_SWITCH_CPU_WIDE,
               pair(record->other.pid, record->other.tid));
        return true;
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES:
        put_if(out, record->type == PERF_RECORD_LOST, id);
        buffer_put_u64(out, record->lost);
        return true;
    default:
        return false;
    }
}

static uint16_t misc_of(const struct record *record)
{
    if (record->type != PERF_RECORD_MMAP2)
        return record->misc;
    if (record->mapping.build_id.size)
        return record->misc | PERF_RECORD_MISC_MMAP_BUILD_ID;
    return record->misc & ~PERF_RECORD_MISC_MMAP_BUILD_ID;
}

void record_encode(const struct record *record, struct buffer *out)
{
    const struct capture_event *event = record->event;
    uint64_t id = record->id || !event->ids.count ? record->id : event->ids.items[0];
    size_t start = record_begin(out, record->type, misc_of(record));

    if (record->type == PERF_RECORD_SAMPLE) {
        put_sample(out, start, record, id);
    } else if (!put_other(out, start, record, id)) {
        out->size = start;
        buffer_put(out, record->bytes, record->bytes->size);
        return;
    } else {
        buffer_extend(out, event->layout.trailer_size);
        set_words(out->bytes + out->size, event->layout.trailing, record, id);
    }
    record_finish(out, start);
}
