/* From rings that the test writes, through the queue and the reader thread. */
#include "tests/support/unit.h"

#include <sched.h>

#include "capture/format/record.h"
#include "record/drain.h"
#include "tests/support/made_ring.h"

#define STACK_POINTER 0x7000

enum {
    KERNEL_ID = 900,
    TID = 21,
    RING_SIZE = 64 * 1024,
    COPY_WORDS = 1024,
    CPUS = 4,
};

static struct capture capture;

/* As the kernel does: all the room that was asked for, and then how much of it is filled. */
static bool write_sample(struct cpu_ring *source, uint64_t time, size_t room, size_t filled)
{
    uint64_t words[COPY_WORDS + 16] = {0,
                                       0x1000,
                                       map_pair(TID, 20),
                                       time,
                                       KERNEL_ID,
                                       (uint64_t)source->cpu,
                                       PERF_SAMPLE_REGS_ABI_64,
                                       STACK_POINTER,
                                       room};
    size_t count = 9;

    for (size_t offset = 0; offset < room; offset += 8)
        words[count++] = offset;
    if (room)
        words[count++] = filled;
    words[count++] = 300; /* the weight */
    memcpy(words, &(struct perf_event_header){PERF_RECORD_SAMPLE, 0, (uint16_t)(8 * count)}, 8);
    return made_ring_write(&source->ring, words, 8 * count);
}

static struct record decode(const struct queued_record *queued)
{
    struct record record;
    struct error err;

    assert_non_null(queued);
    assert_int_equal(record_decode(&capture, &queued->header, &record, &err), 0);
    return record;
}

struct fixture {
    struct cpu_ring source;
    struct queue queue;
};

static int open_queue(void **state)
{
    struct fixture *fixture = *state = memory_alloc(1, sizeof(*fixture));

    fixture->source.ring = made_ring_create(RING_SIZE, RING_SIZE - 104);
    fixture->queue.capture = &capture;
    fixture->queue.limit = 4 * MIB;
    map_put(&fixture->queue.event_index_by_id, KERNEL_ID);
    return 0;
}

static int close_queue(void **state)
{
    struct fixture *fixture = *state;

    made_ring_free(&fixture->source.ring);
    queue_free(&fixture->queue);
    free(fixture);
    return 0;
}

static const struct queued_record *pass(struct fixture *fixture, uint64_t time, size_t filled)
{
    struct perf_event_header header;

    assert_true(write_sample(&fixture->source, time, 8UL * COPY_WORDS, filled));
    ring_refresh(&fixture->source.ring);
    assert_true(ring_peek(&fixture->source.ring, &header));

    const struct queued_record *queued = queue_take(&fixture->queue, &fixture->source, header);

    ring_consume(&fixture->source.ring, header.size);
    return queued;
}

/* Also checks the stack's bytes, and the field after them. */
static size_t kept_size(const struct queued_record *queued)
{
    struct record record = decode(queued);
    struct cursor stack = cursor_over(record.sample.stack, record.sample.stack_size);
    struct cursor weight = record_sample_field(&record, SAMPLE_WEIGHT);

    for (uint64_t offset = 0; stack.left >= 8; offset += 8)
        assert_int_equal(cursor_u64(&stack), offset);
    assert_int_equal(cursor_u64(&weight), 300);
    assert_in_range(queued->header.size, record.sample.stack_size, record.sample.stack_size + 96);
    return record.sample.stack_size;
}

TEST(only_the_filled_part_of_a_stack_is_queued)
{
    for (size_t filled = 0; filled <= 8UL * COPY_WORDS; filled += filled < 16 ? 4 : 1168)
        assert_int_equal(kept_size(pass(*state, 1, filled)), filled);
}

TEST(a_stack_is_cut_at_its_root_while_the_root_is_there)
{
    struct stack_top *top = queue_stack_top(&((struct fixture *)*state)->queue, TID);

    *top = (struct stack_top){STACK_POINTER + 400, 400, STACK_POINTER + 512, 0};
    assert_int_equal(kept_size(pass(*state, 1, 4096)), 512);
    assert_int_equal(kept_size(pass(*state, 2, 256)), 256);
    top->word = 0x1234; /* another thread with this id, or a new program */
    assert_int_equal(kept_size(pass(*state, 3, 4096)), 4096);
    *top = (struct stack_top){STACK_POINTER - 64, 400, STACK_POINTER - 32, 0}; /* another stack */
    assert_int_equal(kept_size(pass(*state, 4, 4096)), 4096);
}

TEST(a_full_queue_shortens_then_drops_and_accounts_for_every_sample)
{
    struct fixture *fixture = *state;
    struct queue *queue = &fixture->queue;
    const struct queued_record *queued;
    uint64_t whole = 0, shortened = 0, time = 0;

    while (queue->losses.in_queue < 10)
        pass(fixture, ++time, 8000);
    assert_true(queue->order.held_size < queue->limit + 256 * KIB);
    while ((queued = order_pop(&queue->order, UINT64_MAX))) {
        whole += !shortened && kept_size(queued) == 8000;
        shortened += kept_size(queued) == QUEUE_SHORTENED_STACK;
    }
    assert_true(whole > 0 && shortened > 0);
    assert_int_equal(shortened, queue->losses.shortened);
    assert_int_equal(whole + shortened + 10, time);

    pass(fixture, ++time, 8000);
    assert_int_equal(decode(order_pop(&queue->order, UINT64_MAX)).lost, 10);
    assert_int_equal(kept_size(order_pop(&queue->order, UINT64_MAX)), 8000);
}

static void take_ready(struct drain *drain, uint64_t *last_time)
{
    struct record record;
    struct error err;

    for (uint64_t request; drain_next(drain, &record, &request, &err) > 0;) {
        if (drain_confirm(drain))
            assert_int_equal(record.time, ++*last_time);
    }
}

/* The seed decides which ring gets each burst, and the scheduler when the reader looks at them. */
static void check_interleaving(uint64_t seed, bool lets_stacks_wait)
{
    struct ring_set set = {.lets_stacks_wait = lets_stacks_wait};
    struct drain *drain;
    struct error err;
    uint64_t written = 0, read = 0;

    for (int cpu = 0; cpu < CPUS; cpu++)
        vec_push(&set.rings, (struct cpu_ring){.cpu = cpu,
                                               .fd = -1,
                                               .ring = made_ring_create(
                                                   RING_SIZE, 8 * random_below(&seed, RING_SIZE))});
    assert_int_equal(drain_create(&set, &capture, NULL, 64 * MIB, &drain, &err), 0);
    drain_add_id(drain, KERNEL_ID, 0);
    assert_int_equal(drain_start(drain, 1, &err), 0);
    while (written < 4000) {
        struct cpu_ring *source = &set.rings.items[random_below(&seed, CPUS)];

        for (uint64_t burst = random_below(&seed, 30); burst; burst--) {
            size_t room = 8 * random_below(&seed, 40);

            for (written++; !write_sample(source, written, room, room);)
                sched_yield();
        }
        take_ready(drain, &read);
    }
    drain_finish(drain);
    take_ready(drain, &read);
    assert_int_equal(read, written);
    drain_destroy(drain);
    vec_each (source, &set.rings)
        made_ring_free(&source->ring);
    vec_free(&set.rings);
}

TEST(any_interleaving_of_rings_comes_out_in_order)
{
    for (uint64_t seed = 0; seed < 12; seed++)
        check_interleaving(seed << 32, false);
}

TEST(samples_that_wait_in_their_rings_come_out_in_order)
{
    for (uint64_t seed = 0; seed < 12; seed++)
        check_interleaving(seed << 32, true);
}

/* A sample as `record -g` asks for it, whose stack is one word. */
static void write_unwindable(struct cpu_ring *source, uint64_t time, uint64_t word)
{
    uint64_t words[] = {0,    0x1000, map_pair(TID, 20),       time,          KERNEL_ID,
                        0,    0,      PERF_SAMPLE_REGS_ABI_64, STACK_POINTER, 8,
                        word, 8};

    memcpy(words, &(struct perf_event_header){PERF_RECORD_SAMPLE, 0, sizeof(words)}, 8);
    while (!made_ring_write(&source->ring, words, sizeof(words)))
        sched_yield();
}

static struct record await_record(struct drain *drain)
{
    struct record record;
    struct error err;

    for (uint64_t request; !drain_next(drain, &record, &request, &err);)
        sched_yield();
    return record;
}

TEST(a_sample_that_is_overwritten_while_it_is_read_in_place_comes_again)
{
    const struct perf_event_attr attr = {.sample_type =
                                             COMMON_SAMPLE_FIELDS | PERF_SAMPLE_CALLCHAIN |
                                             PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
                                         .sample_regs_user = 1,
                                         .sample_stack_user = 65528,
                                         .sample_id_all = 1};
    struct capture unwound = {0};
    struct ring_set set = {.lets_stacks_wait = true};
    struct cpu_ring *source =
        vec_push(&set.rings, (struct cpu_ring){.fd = -1, .ring = made_ring_create(RING_SIZE, 0)});
    struct drain *drain;
    struct error err;

    capture_add_event_id(&unwound, capture_add_event(&unwound, &attr, sizeof(attr)),
                         capture_id_of(0));
    assert_int_equal(drain_create(&set, &unwound, NULL, 64 * MIB, &drain, &err), 0);
    drain_add_id(drain, KERNEL_ID, 0);
    for (uint64_t time = 1; time <= 3; time++)
        write_unwindable(source, time, 100 + time);
    assert_int_equal(drain_start(drain, 1, &err), 0);
    assert_int_equal(await_record(drain).id, capture_id_of(0));
    assert_true(drain_confirm(drain));

    const uint64_t *lent = (const void *)await_record(drain).sample.stack;

    assert_int_equal(*lent, 102);
    for (uint64_t time = 4; time < 1000; time++)
        write_unwindable(source, time, 100 + time);
    assert_int_not_equal(*lent, 102);
    assert_false(drain_confirm(drain));
    drain_finish(drain);
    for (uint64_t time = 2; time < 1000; time++) {
        struct record sample = await_record(drain);

        assert_int_equal(sample.time, time);
        assert_memory_equal(sample.sample.stack, &(uint64_t){100 + time}, 8);
    }
    drain_destroy(drain);
    made_ring_free(&source->ring);
    vec_free(&set.rings);
    capture_free(&unwound);
}

#define WITH_QUEUE(test) cmocka_unit_test_setup_teardown(test, open_queue, close_queue)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_QUEUE(only_the_filled_part_of_a_stack_is_queued),
        WITH_QUEUE(a_stack_is_cut_at_its_root_while_the_root_is_there),
        WITH_QUEUE(a_full_queue_shortens_then_drops_and_accounts_for_every_sample),
        cmocka_unit_test(any_interleaving_of_rings_comes_out_in_order),
        cmocka_unit_test(samples_that_wait_in_their_rings_come_out_in_order),
        cmocka_unit_test(a_sample_that_is_overwritten_while_it_is_read_in_place_comes_again),
    };
    const struct perf_event_attr attr = {.sample_type = COMMON_SAMPLE_FIELDS |
                                                        PERF_SAMPLE_REGS_USER |
                                                        PERF_SAMPLE_STACK_USER | PERF_SAMPLE_WEIGHT,
                                         .sample_regs_user = 1,
                                         .sample_id_all = 1};

    capture_add_event_id(&capture, capture_add_event(&capture, &attr, sizeof(attr)),
                         capture_id_of(0));
    return cmocka_run_group_tests(tests, NULL, NULL);
}
