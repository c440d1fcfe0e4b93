#include "record/drain.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io/file.h"
#include "capture/format/record.h"
#include "kernel/proc/proc_task.h"
#include "kernel/thread.h"
#include "record/priority.h"
#include "unwind/registers.h"

/* The kernel commits a record to its ring well within this long after the record's timestamp. */
#define COMMIT_DELAY_NS (5 * NS_PER_MS)

enum {
    /*
     * The consumer finds the CPU's caches cold at each turn, so its turns are few and long. The
     * first ones come sooner: they show which pages of the stack need touching.
     */
    FIRST_PAUSE_MS = 30,
    LARGEST_BATCH = 2 * 1024 * 1024,
    BATCH_SHARE_OF_QUEUE = 8,

    FULL_RING_PAUSE_MS = 8,
    THREAD_START_FRAMES_SIZE = 2048,
};

struct drain {
    struct ring_set *rings;
    struct mapped_files *files;
    unsigned longest_pause_ms;
    int ready_fd;
    int stop_fd, hurry_fd;
    VEC(struct pollfd) watched;
    pthread_t thread;
    int consumer_tid;
    bool has_thread;
    bool checks_exits;
    bool has_loan; /* drain_next's last sample is still in its ring */
    _Atomic size_t recorded_threads;

    pthread_mutex_t lock; /* for all below */
    struct queue queue;
    uint64_t ready_time;
    uint64_t round_start_ns;
    struct cpu_ring *lender;      /* the consumer reads its oldest sample in place; or NULL */
    VEC(struct false_exit) exits; /* of processes; check_exits has yet to test them */
    VEC(struct false_exit) false_exits;
};

/* What a round of reading found. */
struct round {
    bool is_due;        /* the consumer should be woken */
    bool has_full_ring; /* a ring is a fifth full: the kernel's next wake-up may be too late */
    bool is_behind;
    uint64_t ready_time;
};

/* The file is opened at once, since it is out of reach through /proc once the process exits. */
static uint64_t request_file(struct drain *drain, const struct record *record)
{
    if (module_kind_of(record->mapping.path, false) != MODULE_FILE)
        return 0;
    return mapped_files_request(drain->files, record->tid, &record->mapping,
                                drain->rings->idle_attr.use_clockid ? record->time : 0);
}

/* Mappings and exits need attention now, before they have waited in the queue. */
static void follow_process(struct drain *drain, struct queued_record *queued)
{
    uint32_t type = queued->header.type;
    bool is_mapping = type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2;
    struct record record;
    struct error ignored;

    if (!is_mapping && !(type == PERF_RECORD_EXIT && drain->checks_exits))
        return;
    if (record_decode(drain->queue.capture, &queued->header, &record, &ignored) != 0)
        return;
    if (is_mapping)
        queued->file_request = request_file(drain, &record);
    else if (record.pid == record.tid)
        vec_push(&drain->exits, (struct false_exit){record.pid, drain->rings->idle_attr.use_clockid
                                                                    ? record.time
                                                                    : drain->round_start_ns});
}

static void take_record(struct drain *drain, struct cpu_ring *source,
                        struct perf_event_header header)
{
    struct queued_record *queued = queue_take(&drain->queue, source, header);

    if (queued && header.type != PERF_RECORD_SAMPLE)
        follow_process(drain, queued);
    ring_consume(&source->ring, header.size);
    if (source == drain->lender)
        drain->lender = NULL;
}

/* Looks at the new records. Returns how many of the ring's last bytes are in time order. */
static size_t refresh_in_order(struct drain *drain, struct cpu_ring *source)
{
    const unsigned long old_head = source->ring.head;
    unsigned long run_start = source->ring.tail;
    struct perf_event_header header;

    ring_refresh(&source->ring);

    struct ring ahead = source->ring;

    for (ahead.tail = old_head; ring_peek(&ahead, &header); ahead.tail += header.size) {
        uint64_t time = queue_record_time(&drain->queue, &ahead);

        if (time < source->newest_time)
            run_start = ahead.tail;
        source->newest_time = time;
        drain->queue.newest_time = MAX(drain->queue.newest_time, time);
    }
    return ahead.head - run_start;
}

/*
 * Copying stacks would cost more than unwinding them. So with `may_wait`, samples stay in their
 * ring for drain_next, as long as the ring has room and they are in time order.
 */
static void read_ring(struct drain *drain, struct cpu_ring *source, bool may_wait)
{
    struct ring *ring = &source->ring;
    struct perf_event_header header;
    size_t waiting_size = 0;

    if (may_wait)
        waiting_size = MIN(refresh_in_order(drain, source), source->watermark + ring->size / 8);
    else
        ring_refresh(ring);
    while (ring->head - ring->tail > waiting_size && ring_peek(ring, &header))
        take_record(drain, source, header);
}

/* The ring with the oldest waiting record, and its time; or NULL and UINT64_MAX. */
static struct cpu_ring *oldest_waiting(const struct drain *drain, uint64_t *oldest_time)
{
    struct cpu_ring *oldest = NULL;

    *oldest_time = UINT64_MAX;
    vec_each (source, &drain->rings->rings) {
        uint64_t time = source->ring.tail == source->ring.head
                            ? UINT64_MAX
                            : queue_record_time(&drain->queue, &source->ring);

        if (time < *oldest_time) {
            *oldest_time = time;
            oldest = source;
        }
    }
    return oldest;
}

/*
 * Reads each ring once, and advances `ready_time`, before which no more records can arrive. A
 * record older than the last round's newest was in a ring by the start of this round. So was a
 * record that precedes this round's newest by more than the round took.
 */
static struct round read_round(struct drain *drain, bool is_due, bool is_last)
{
    priority_lock_urgently(&drain->lock);

    struct queue *queue = &drain->queue;
    struct round round = {0};
    uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    uint64_t last_newest = queue->newest_time;
    bool may_wait = !is_last && drain->rings->lets_stacks_wait;

    drain->round_start_ns = start_ns;
    vec_each (source, &drain->rings->rings) {
        read_ring(drain, source, may_wait && !source->is_tracking);
        round.has_full_ring |= source->ring.head - source->ring.tail >= source->ring.size / 5;
    }

    uint64_t margin = clock_ns(CLOCK_MONOTONIC) - start_ns + COMMIT_DELAY_NS;
    uint64_t newest = MAX(last_newest + margin, queue->newest_time);

    drain->ready_time = MAX(drain->ready_time, is_last ? queue->newest_time : newest - margin);
    round.ready_time = drain->ready_time;
    round.is_due = is_due || round.has_full_ring ||
                   queue->added_size >= MIN(LARGEST_BATCH, queue->limit / BATCH_SHARE_OF_QUEUE);
    round.is_behind = queue->order.held_size > MIN(2 * LARGEST_BATCH, queue->limit / 4);
    if (round.is_due)
        queue->added_size = 0;
    pthread_mutex_unlock(&drain->lock);
    return round;
}

static void check_exits(struct drain *drain)
{
    priority_lock_urgently(&drain->lock);
    while (drain->exits.count) {
        struct false_exit exit = drain->exits.items[--drain->exits.count];

        pthread_mutex_unlock(&drain->lock);

        bool is_false = proc_process_is_running(exit.pid);

        priority_lock_urgently(&drain->lock);
        if (is_false) {
            vec_push(&drain->false_exits, exit);
            drain_notify(drain);
        }
    }
    pthread_mutex_unlock(&drain->lock);
}

/*
 * perch has no unwind tables, so no walk finds the top of the reader's own stack. Without it, each
 * sample of the reader would be 64 KiB, and copying one can take longer than the sampling interval.
 */
static void set_own_stack_top(struct drain *drain, const uint64_t *outermost)
{
    const struct frame_ops *ops = arch_running_kernel()->frames;

    drain_set_stack_top(drain, gettid(),
                        &(struct stack_top){(uintptr_t)outermost, *outermost,
                                            (uintptr_t)outermost + THREAD_START_FRAMES_SIZE,
                                            registers_sample_index(ops, ops->stack_pointer)});
}

static void *read_until_stopped(void *context)
{
    struct drain *drain = context;
    uint64_t due_ms = 0, pause_ms = FIRST_PAUSE_MS;
    const uint64_t mark = (uintptr_t)drain;
    struct crowd_watch crowd = priority_watch_crowd();

    priority_raise_reader();
    set_own_stack_top(drain, &mark);
    while (!drain->watched.items[0].revents) {
        uint64_t now_ms = clock_ns(CLOCK_MONOTONIC) / NS_PER_MS;
        bool is_hurried =
            drain->watched.items[1].revents && eventfd_read(drain->hurry_fd, &(eventfd_t){0}) == 0;

        /* A consumer that a crowd preempts inside malloc would hold up this thread too. */
        if (priority_follow_crowd(&crowd, drain->recorded_threads, now_ms))
            priority_raise_consumer(drain->consumer_tid, &crowd);

        struct round round = read_round(drain, is_hurried || now_ms >= due_ms, false);

        if (round.is_due) {
            drain_notify(drain);
            due_ms = now_ms + pause_ms;
            pause_ms = MIN(2 * pause_ms, drain->longest_pause_ms);
        }
        /* Among hundreds of busy threads, the consumer's fair share of a CPU is too small. */
        if (round.is_due && round.is_behind)
            priority_raise_consumer(drain->consumer_tid, &crowd);
        check_exits(drain);
        poll(drain->watched.items, drain->watched.count,
             round.has_full_ring ? FULL_RING_PAUSE_MS : (int)(due_ms - now_ms));
    }
    file_close_at(&crowd.loads_fd);
    return NULL;
}

int drain_create(struct ring_set *rings, const struct capture *capture, struct mapped_files *files,
                 size_t queue_limit, struct drain **created, struct error *err)
{
    struct drain *drain = memory_alloc(1, sizeof(*drain));

    *created = drain;
    drain->rings = rings;
    drain->queue.capture = capture;
    drain->files = files;
    drain->queue.limit = queue_limit;
    priority_lock_init(&drain->lock);
    drain->ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    drain->stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    drain->hurry_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (drain->ready_fd < 0 || drain->stop_fd < 0 || drain->hurry_fd < 0)
        return error_os(err, errno, "create the reader's descriptors");
    vec_push(&drain->watched, (struct pollfd){.fd = drain->stop_fd, .events = POLLIN});
    vec_push(&drain->watched, (struct pollfd){.fd = drain->hurry_fd, .events = POLLIN});
    vec_each (source, &rings->rings)
        vec_push(&drain->watched, (struct pollfd){.fd = source->fd, .events = POLLIN});
    return 0;
}

static void stop_thread(struct drain *drain)
{
    if (!drain->has_thread)
        return;
    eventfd_write(drain->stop_fd, 1);
    pthread_join(drain->thread, NULL);
    drain->has_thread = false;
}

void drain_destroy(struct drain *drain)
{
    if (!drain)
        return;
    stop_thread(drain);
    file_close_at(&drain->ready_fd);
    file_close_at(&drain->stop_fd);
    file_close_at(&drain->hurry_fd);
    vec_free(&drain->watched);
    vec_free(&drain->exits);
    vec_free(&drain->false_exits);
    queue_free(&drain->queue);
    pthread_mutex_destroy(&drain->lock);
    free(drain);
}

void drain_add_id(struct drain *drain, uint64_t kernel_id, size_t plan_index)
{
    pthread_mutex_lock(&drain->lock);
    map_put(&drain->queue.event_index_by_id, kernel_id)->number = plan_index;
    pthread_mutex_unlock(&drain->lock);
}

void drain_remove_id(struct drain *drain, uint64_t kernel_id)
{
    pthread_mutex_lock(&drain->lock);
    map_remove(&drain->queue.event_index_by_id, kernel_id);
    pthread_mutex_unlock(&drain->lock);
}

void drain_check_exits(struct drain *drain)
{
    drain->checks_exits = true;
}

void drain_set_thread_count(struct drain *drain, size_t recorded_threads)
{
    drain->recorded_threads = recorded_threads;
}

bool drain_take_false_exit(struct drain *drain, struct false_exit *exit)
{
    pthread_mutex_lock(&drain->lock);

    bool has_one = drain->false_exits.count;

    if (has_one)
        *exit = drain->false_exits.items[--drain->false_exits.count];
    pthread_mutex_unlock(&drain->lock);
    return has_one;
}

int drain_start(struct drain *drain, unsigned longest_pause_ms, struct error *err)
{
    drain->longest_pause_ms = longest_pause_ms;
    drain->consumer_tid = gettid();

    int code = thread_start(&drain->thread, read_until_stopped, drain);

    drain->has_thread = !code;
    return code ? error_os(err, code, "start the reader thread") : 0;
}

uint64_t drain_catch_up(struct drain *drain)
{
    return read_round(drain, true, true).ready_time;
}

void drain_finish(struct drain *drain)
{
    stop_thread(drain);
    drain_catch_up(drain);
}

int drain_fd(const struct drain *drain)
{
    return drain->ready_fd;
}

int drain_hurry_fd(const struct drain *drain)
{
    return drain->hurry_fd;
}

bool drain_acknowledge(struct drain *drain)
{
    return eventfd_read(drain->ready_fd, &(eventfd_t){0}) == 0;
}

void drain_notify(struct drain *drain)
{
    eventfd_write(drain->ready_fd, 1);
}

int drain_next(struct drain *drain, struct record *record, uint64_t *file_request,
               struct error *err)
{
    const struct queued_record *queued;
    struct perf_event_header header;
    uint64_t time;

    pthread_mutex_lock(&drain->lock);
    for (;;) {
        struct cpu_ring *source = oldest_waiting(drain, &time);

        queued = order_pop(&drain->queue.order, MIN(drain->ready_time, time));
        if (queued || !source || time > drain->ready_time || !ring_peek(&source->ring, &header))
            break;
        drain->has_loan = queue_decode_in_place(&drain->queue, source, header, record);
        if (drain->has_loan) {
            drain->lender = source;
            break;
        }
        take_record(drain, source, header);
        drain->queue.added_size = 0;
    }
    pthread_mutex_unlock(&drain->lock);
    *file_request = queued ? queued->file_request : 0;
    if (queued)
        return record_decode(drain->queue.capture, &queued->header, record, err) ?: 1;
    return drain->has_loan;
}

bool drain_confirm(struct drain *drain)
{
    struct perf_event_header header;

    if (!drain || !drain->has_loan)
        return true;
    pthread_mutex_lock(&drain->lock);

    bool is_intact = drain->lender && ring_peek(&drain->lender->ring, &header);

    if (is_intact)
        ring_consume(&drain->lender->ring, header.size);
    drain->lender = NULL;
    pthread_mutex_unlock(&drain->lock);
    drain->has_loan = false;
    return is_intact;
}

uint64_t drain_complete_time(struct drain *drain)
{
    uint64_t time;

    pthread_mutex_lock(&drain->lock);
    oldest_waiting(drain, &time);
    time = MIN(time, drain->round_start_ns - COMMIT_DELAY_NS);
    if (drain->queue.order.heap.count)
        time = MIN(time, drain->queue.order.heap.items[0].time);
    pthread_mutex_unlock(&drain->lock);
    return time;
}

void drain_set_stack_top(struct drain *drain, int tid, const struct stack_top *top)
{
    pthread_mutex_lock(&drain->lock);
    *queue_stack_top(&drain->queue, tid) = *top;
    pthread_mutex_unlock(&drain->lock);
}

struct queue_losses drain_losses(struct drain *drain)
{
    pthread_mutex_lock(&drain->lock);

    struct queue_losses losses = drain->queue.losses;

    pthread_mutex_unlock(&drain->lock);
    return losses;
}
