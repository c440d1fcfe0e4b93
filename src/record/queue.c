#include "record/queue.h"

enum {
    PREFETCHED_SIZE = 2048,
    PREFETCHED_HEAD_SIZE = 768, /* the chain, the registers and the innermost frames */
    LARGEST_TRACKING_RESERVE = 2 * 1024 * 1024,
};

/* The user stack in the ring's oldest sample. Offsets count from the start of the record. */
struct stack_copy {
    size_t registers; /* the first of the user registers */
    size_t start;     /* the word that holds `room`; the copied bytes follow it */
    size_t end;
    size_t room; /* 0 if the sample has no copy */
};

/* Every event has the fields that the queue looks at in the same positions. */
static const struct sample_layout *common_layout(const struct queue *queue)
{
    return &queue->capture->events.items[0]->layout;
}

static uint64_t leading_word(const struct queue *queue, const struct ring *ring,
                             enum sample_field field)
{
    return ring_word(ring, (size_t)common_layout(queue)->leading[field]);
}

uint64_t queue_record_time(const struct queue *queue, const struct ring *ring)
{
    struct perf_event_header header = ring_header(ring);

    return header.type == PERF_RECORD_SAMPLE
               ? leading_word(queue, ring, SAMPLE_TIME)
               : ring_word(ring,
                           (size_t)(header.size + common_layout(queue)->trailing[SAMPLE_TIME]));
}

static struct queued_record *enqueue(struct queue *queue, uint64_t time, size_t size)
{
    struct queued_record *queued =
        order_push(&queue->order, time, offsetof(struct queued_record, header) + size);

    queued->file_request = 0;
    queue->newest_time = MAX(queue->newest_time, time);
    queue->added_size += size;
    return queued;
}

static uint8_t *bytes_at(struct queued_record *queued, size_t offset)
{
    return (uint8_t *)queued + offsetof(struct queued_record, header) + offset;
}

static void set_word(struct queued_record *queued, size_t offset, uint64_t value)
{
    __builtin_memcpy(bytes_at(queued, offset), &value, sizeof(value));
}

struct record loss_record(const struct capture *capture, uint64_t time, int cpu, uint64_t count)
{
    return (struct record){.type = PERF_RECORD_LOST,
                           .event = capture->events.items[0],
                           .time = time,
                           .cpu = cpu,
                           .pid = -1,
                           .tid = -1,
                           .lost = count};
}

/* As in a ring, a loss is reported just before the CPU's next record, so readers can place it. */
static void mark_losses(struct queue *queue, struct cpu_ring *source, uint64_t time)
{
    struct record record = loss_record(queue->capture, time, source->cpu, source->unmarked_losses);
    AUTO_FREE struct buffer bytes = {0};

    record_encode(&record, &bytes);
    memcpy(bytes_at(enqueue(queue, time, bytes.size), 0), bytes.bytes, bytes.size);
    source->unmarked_losses = 0;
}

static void count_loss(struct queue *queue, struct cpu_ring *source, uint64_t *sample_losses,
                       uint64_t count)
{
    if (source->is_tracking) {
        queue->losses.tracking += count;
    } else {
        *sample_losses += count;
        source->unmarked_losses += count;
    }
}

static struct stack_copy find_stack(const struct ring *ring, const struct sample_layout *layout)
{
    struct stack_copy copy = {.end = layout->leading_size};

    sample_layout_each (field, layout) {
        uint64_t first_word = ring_word(ring, copy.end);

        copy.start = copy.end;
        copy.end += sample_field_size(field, first_word);
        if (field->field == SAMPLE_REGS_USER)
            copy.registers = copy.start + field->base_size;
        if (field->field == SAMPLE_STACK_USER) {
            copy.room = (size_t)first_word;
            break;
        }
    }
    return copy;
}

/* The bytes that the kernel filled, less those above the thread's outermost frame. */
static size_t live_size(struct queue *queue, const struct ring *ring, const struct stack_copy *copy,
                        uint64_t register_mask)
{
    const struct stack_top *top =
        queue_stack_top(queue, (int)(leading_word(queue, ring, SAMPLE_TID) >> 32));
    size_t filled = (size_t)MIN(ring_word(ring, copy->end - 8), copy->room);
    size_t position = record_register_position(register_mask, top->stack_pointer_index);
    uint64_t stack_pointer = ring_word(ring, copy->registers + 8 * position), word;

    if (!top->end || stack_pointer > top->address || top->end - stack_pointer >= filled)
        return filled;
    ring_copy(ring, copy->start + 8 + (size_t)(top->address - stack_pointer), sizeof(word), &word);
    return word == top->word ? (size_t)(top->end - stack_pointer) : filled;
}

/* Queues a sample of `size` bytes, with only the first `live` bytes of its stack copy. */
static struct queued_record *cut_stack(struct queue *queue, const struct ring *ring, size_t size,
                                       const struct stack_copy *copy, size_t live)
{
    size_t room = ALIGN_UP(live, 8);
    size_t end = copy->start + 8 + (live ? room + 8 : 0);
    size_t rest = size - copy->end;
    struct queued_record *queued = enqueue(queue, queue_record_time(queue, ring), end + rest);

    ring_copy(ring, 0, copy->start + 8 + room, bytes_at(queued, 0));
    queued->header.size = (uint16_t)(end + rest);
    set_word(queued, copy->start, room);
    set_word(queued, end - 8, live);
    if (rest)
        ring_copy(ring, copy->end, rest, bytes_at(queued, end));
    return queued;
}

/* The event of the ring's oldest record, which is a sample; or NULL. */
static const struct capture_event *sample_event(const struct queue *queue, const struct ring *ring)
{
    const struct map_entry *index =
        map_find(&queue->event_index_by_id, leading_word(queue, ring, SAMPLE_ID));

    return index ? queue->capture->events.items[index->number] : NULL;
}

static struct queued_record *take_sample(struct queue *queue, const struct ring *ring, size_t size,
                                         const struct capture_event *event)
{
    struct stack_copy copy = {0};
    struct queued_record *queued;

    if (event->attr.sample_type & PERF_SAMPLE_STACK_USER)
        copy = find_stack(ring, &event->layout);
    if (copy.room && copy.end <= size) {
        /* Another CPU wrote the ring, and the next sample is most likely as large as this one. */
        ring_prefetch(ring, size + copy.end - 8, 8);
        ring_prefetch(ring, size, PREFETCHED_SIZE);

        size_t live = live_size(queue, ring, &copy, event->attr.sample_regs_user);

        if (live > QUEUE_SHORTENED_STACK && queue->order.held_size > queue->limit / 4 * 3) {
            live = QUEUE_SHORTENED_STACK;
            queue->losses.shortened++;
        }
        queued = cut_stack(queue, ring, size, &copy, live);
    } else {
        queued = enqueue(queue, queue_record_time(queue, ring), size);
        ring_copy(ring, 0, size, bytes_at(queued, 0));
    }
    set_word(queued, (size_t)event->layout.leading[SAMPLE_ID], capture_id_of(event->index));
    return queued;
}

static struct queued_record *take_other(struct queue *queue, const struct ring *ring, size_t size)
{
    const int8_t *trailing = common_layout(queue)->trailing;
    const struct map_entry *index =
        map_find(&queue->event_index_by_id, ring_word(ring, size + trailing[SAMPLE_ID]));
    const uint64_t id = capture_id_of(index ? (size_t)index->number : 0);
    struct queued_record *queued = enqueue(queue, queue_record_time(queue, ring), size);

    ring_copy(ring, 0, size, bytes_at(queued, 0));
    set_word(queued, size + trailing[SAMPLE_ID], id);

    uint32_t type = queued->header.type;

    if (type == PERF_RECORD_THROTTLE || type == PERF_RECORD_UNTHROTTLE) {
        queue->losses.throttles += type == PERF_RECORD_THROTTLE;
        set_word(queued, offsetof(struct throttle_record, id), id);
        set_word(queued, offsetof(struct throttle_record, stream_id), id);
    }
    return queued;
}

struct queued_record *queue_take(struct queue *queue, struct cpu_ring *source,
                                 struct perf_event_header header)
{
    const struct ring *ring = &source->ring;
    const bool is_sample = header.type == PERF_RECORD_SAMPLE;
    const struct capture_event *event = is_sample ? sample_event(queue, ring) : NULL;

    if (header.type == PERF_RECORD_LOST) {
        count_loss(queue, source, &queue->losses.in_rings,
                   ring_word(ring, offsetof(struct lost_record, lost)));
        return NULL;
    }
    if (!is_sample && header.size < sizeof(header) + common_layout(queue)->trailer_size)
        return NULL;

    /* Samples are dropped first: without tracking records, later ones would get wrong names. */
    size_t reserve =
        !is_sample && source->is_tracking ? MIN(queue->limit, LARGEST_TRACKING_RESERVE) : 0;

    if ((is_sample && !event) || queue->order.held_size >= queue->limit + reserve) {
        count_loss(queue, source, &queue->losses.in_queue, 1);
        return NULL;
    }
    if (source->unmarked_losses)
        mark_losses(queue, source, queue_record_time(queue, ring));
    return is_sample ? take_sample(queue, ring, header.size, event)
                     : take_other(queue, ring, header.size);
}

bool queue_decode_in_place(const struct queue *queue, const struct cpu_ring *source,
                           struct perf_event_header header, struct record *sample)
{
    const uint64_t replaced =
        PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    const struct perf_event_header *bytes = ring_in_one_piece(&source->ring, header.size);

    if (header.type != PERF_RECORD_SAMPLE || !bytes || source->unmarked_losses)
        return false;

    const struct capture_event *event = sample_event(queue, &source->ring);

    if (!event || (event->attr.sample_type &
                   ~(uint64_t)(COMMON_SAMPLE_FIELDS | PERF_SAMPLE_PERIOD)) != replaced)
        return false;
    ring_prefetch(&source->ring, header.size, PREFETCHED_HEAD_SIZE);
    return record_decode_as(event, capture_id_of(event->index), bytes, sample);
}

void queue_free(struct queue *queue)
{
    map_free(&queue->event_index_by_id);
    order_free(&queue->order);
}
