/* What the writer writes, the reader reads back; cut at any byte, it gives a prefix of that. */
#include "tests/support/unit.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/io/file.h"
#include "capture/format/note.h"
#include "capture/format/reader.h"
#include "capture/format/writer.h"
#include "capture/format/writer_features.h"

#define ALWAYS_SAMPLED (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID)
#define SOMETIMES_SAMPLED                                                             \
    (PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW | \
     PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

enum {
    NOISE_WORDS = 8192,
    REGISTER_COUNT = 16,
    SAMPLES_PER_FLUSH = 5,
};

/* Everything about a capture follows from this. */
struct recipe {
    uint64_t seed;
    size_t samples;
    size_t largest_part; /* in words: of a chain, raw data or a stack */
    bool no_compress;
    bool is_stream;
};

struct written {
    struct buffer bytes;
    VEC(uint64_t) flushed_sizes; /* after each SAMPLES_PER_FLUSH samples */
};

static uint64_t noise[NOISE_WORDS];

static uint64_t pick(const struct recipe *recipe, size_t sample, unsigned what)
{
    return hash_mix(hash_mix(recipe->seed + 1) + sample * 16 + what);
}

static struct record sample_at(const struct recipe *recipe, const struct capture *capture,
                               size_t index)
{
    const struct capture_event *event = capture->events.items[pick(recipe, index, 0) % 2];
    uint64_t fields = event->attr.sample_type;
    const uint64_t *words = noise + pick(recipe, index, 1) % (NOISE_WORDS / 2);
    struct record record = {
        .type = PERF_RECORD_SAMPLE,
        .misc = PERF_RECORD_MISC_USER,
        .event = event,
        .time = 1000 + index,
        .cpu = fields & PERF_SAMPLE_CPU ? (int32_t)(index % 8) : -1,
        .pid = (int32_t)(pick(recipe, index, 2) % 1000),
        .tid = (int32_t)(pick(recipe, index, 3) % 1000),
        .sample = {.ip = words[0], .period = fields & PERF_SAMPLE_PERIOD ? words[1] : 7},
    };
    struct record_sample *sample = &record.sample;

    sample->raw = sample->registers = sample->callchain = words;
    sample->stack = (const uint8_t *)words;
    if (fields & PERF_SAMPLE_CALLCHAIN)
        sample->callchain_length = pick(recipe, index, 4) % recipe->largest_part;
    if (fields & PERF_SAMPLE_RAW) /* the kernel pads it so, and its size counts the padding */
        sample->raw_size = 4 + 8 * (pick(recipe, index, 5) % recipe->largest_part);
    if (fields & PERF_SAMPLE_REGS_USER)
        sample->registers_abi = pick(recipe, index, 6) % 3;
    if (fields & PERF_SAMPLE_STACK_USER) {
        sample->stack_size = 4 * (pick(recipe, index, 7) % (2 * recipe->largest_part));
        sample->after_stack = words;
        sample->after_stack_count = pick(recipe, index, 8) % 3;
    }
    return record;
}

static void describe(const struct recipe *recipe, struct capture *capture)
{
    capture_add_fact(capture, FACT_BOARD, "board %d", (int)recipe->seed);
    for (unsigned i = 0; i < 2; i++) {
        uint64_t fields =
            (pick(recipe, 0, 8 + i) & ~PERF_SAMPLE_CPU) | (pick(recipe, 0, 10) & PERF_SAMPLE_CPU);
        struct perf_event_attr attr = {
            .type = PERF_TYPE_SOFTWARE,
            .config = i,
            .sample_period = 7,
            .sample_type = ALWAYS_SAMPLED | (fields & SOMETIMES_SAMPLED),
            .sample_id_all = 1,
            .sample_regs_user = (1 << REGISTER_COUNT) - 1,
        };
        struct capture_event *event = capture_add_event(capture, &attr, sizeof(attr));

        capture_add_event_id(capture, event, i + 1);
        event->name = i ? "second" : "first";
    }
}

static void write_samples(const struct recipe *recipe, const char *path, struct written *written)
{
    struct writer_options options = {.path = path, .no_compress = recipe->no_compress};
    struct capture capture = {0};
    struct capture_writer *writer;
    struct buffer bytes = {0};
    struct error err;

    describe(recipe, &capture);
    assert_int_equal(capture_writer_open(&options, &capture, &writer, &err), 0);
    for (size_t i = 0; i < recipe->samples; i++) {
        struct record record = sample_at(recipe, &capture, i);

        bytes.size = 0;
        record_encode(&record, &bytes);
        assert_int_equal(capture_writer_put(writer, bytes.bytes, bytes.size, &err), 0);
        if ((i + 1) % SAMPLES_PER_FLUSH)
            continue;
        assert_int_equal(recipe->is_stream ? 0 : capture_writer_flush(writer, &err), 0);
        if (!recipe->is_stream)
            vec_push(&written->flushed_sizes, capture_writer_size(writer));
    }
    assert_int_equal(capture_writer_finish(writer, &err), 0);
    capture_writer_close(writer);
    buffer_free(&bytes);
    capture_free(&capture);
}

static struct written write_capture(const struct recipe *recipe)
{
    char path[] = "/tmp/perch-round-trip-XXXXXX";
    int fd = mkstemp(path), output = dup(STDOUT_FILENO);
    struct written written = {0};
    struct error err;

    fflush(stdout);
    dup2(recipe->is_stream ? fd : output, STDOUT_FILENO);
    write_samples(recipe, recipe->is_stream ? "-" : path, &written);
    dup2(output, STDOUT_FILENO);
    assert_int_equal(file_read(path, 64 * MIB, &written.bytes, &err), 0);
    unlink(path);
    close(fd);
    close(output);
    return written;
}

static void assert_same_bytes(const void *read, size_t read_size, const void *wanted, size_t size)
{
    assert_int_equal(read_size, size);
    assert_true(!size || memcmp(read, wanted, size) == 0);
}

static void assert_same_sample(const struct record *read, const struct record *wanted)
{
    const struct record_sample *left = &read->sample, *right = &wanted->sample;

    assert_ptr_equal(read->event, wanted->event);
    assert_true(read->time == wanted->time && read->cpu == wanted->cpu);
    assert_true(read->pid == wanted->pid && read->tid == wanted->tid);
    assert_true(left->ip == right->ip && left->period == right->period);
    assert_int_equal(left->registers_abi, right->registers_abi);
    if (left->registers_abi)
        assert_memory_equal(left->registers, right->registers, sizeof(uint64_t) * REGISTER_COUNT);
    assert_same_bytes(left->callchain, 8 * left->callchain_length, right->callchain,
                      8 * right->callchain_length);
    assert_same_bytes(left->raw, left->raw_size, right->raw, right->raw_size);
    assert_same_bytes(left->stack, left->stack_size, right->stack, right->stack_size);
    assert_same_bytes(left->after_stack, 8 * left->after_stack_count, right->after_stack,
                      8 * right->after_stack_count);
}

/* Checks each sample. The totals are zero, and "truncated", if the file was refused. */
static struct capture_totals read_back(const struct recipe *recipe, const void *bytes, size_t size)
{
    int fd = memfd_create("capture", MFD_CLOEXEC);
    AUTO_FREE char *path = string_format("/proc/self/fd/%d", fd);
    struct capture_totals totals = {.is_truncated = true};
    struct capture_reader *reader = NULL;
    struct capture capture = {0};
    struct record record;
    struct error err;

    assert_int_equal(file_write_all(fd, bytes, size), 0);
    if (capture_reader_open(path, &capture, &reader, &err) == 0) {
        int status;

        for (size_t i = 0; (status = capture_reader_next(reader, &record, &err)) > 0; i++) {
            struct record wanted = sample_at(recipe, &capture, i);

            assert_same_sample(&record, &wanted);
            assert_string_equal(record.event->name, record.event->index ? "second" : "first");
            assert_non_null(capture_fact(&capture, FACT_BOARD));
        }
        assert_int_equal(status, 0);
        totals = *capture_reader_totals(reader);
    }
    capture_reader_close(reader);
    capture_free(&capture);
    close(fd);
    return totals;
}

static void written_free(struct written *written)
{
    buffer_free(&written->bytes);
    vec_free(&written->flushed_sizes);
}

TEST(what_is_written_is_read_back)
{
    for (uint64_t seed = 0; seed < 48; seed++) {
        struct recipe recipe = {seed, seed * 3, seed % 3 ? 40 : 2600, seed & 1, seed & 2};
        struct written written = write_capture(&recipe);
        struct capture_totals totals = read_back(&recipe, written.bytes.bytes, written.bytes.size);

        assert_int_equal(totals.samples, recipe.samples);
        assert_false(totals.is_truncated);
        assert_int_equal(totals.is_pipe_layout, recipe.is_stream);
        written_free(&written);
    }
}

static void check_every_cut(const struct recipe *recipe)
{
    struct written written = write_capture(recipe);
    uint64_t samples = 0;
    size_t flushes = 0;

    for (size_t size = 0; size < written.bytes.size; size++) {
        struct capture_totals totals = read_back(recipe, written.bytes.bytes, size);

        while (flushes < written.flushed_sizes.count &&
               written.flushed_sizes.items[flushes] <= size)
            flushes++;
        assert_true(totals.samples >= samples && totals.samples >= flushes * SAMPLES_PER_FLUSH);
        samples = totals.samples;

        /* A stream that is cut before its first note cannot be told from one of perf's. */
        assert_true(totals.is_truncated || samples == recipe->samples ||
                    (recipe->is_stream && !samples));
    }
    assert_true(samples == recipe->samples || recipe->is_stream);
    written_free(&written);
}

TEST(a_cut_at_any_byte_gives_all_that_was_flushed_before_it)
{
    for (uint64_t seed = 0; seed < 4; seed++)
        check_every_cut(&(struct recipe){seed, 16, 4, seed & 1, seed & 2});
}

/* perf gives an event an id for each thread on each CPU. */
TEST(a_stream_refuses_more_ids_than_a_record_holds)
{
    const struct writer_options options = {.path = "/dev/null"};
    const struct perf_event_attr attr = {.sample_type = ALWAYS_SAMPLED};
    AUTO_FREE_WITH(capture_free) struct capture capture = {0};
    struct capture_event *event = capture_add_event(&capture, &attr, sizeof(attr));
    struct capture_writer *writer;
    struct error err;

    for (uint64_t id = 1; id <= 8174; id++)
        capture_add_event_id(&capture, event, id);
    assert_int_equal(capture_writer_open(&options, &capture, &writer, &err), 0);
    capture_writer_close(writer);
    capture_add_event_id(&capture, event, 8175);
    assert_int_equal(capture_writer_open(&options, &capture, &writer, &err), -E2BIG);
}

static void assert_is_one_record(const struct buffer *bytes)
{
    assert_int_equal(((const struct perf_event_header *)bytes->bytes)->size, bytes->size);
}

TEST(a_long_name_or_path_is_cut_to_fit_its_record)
{
    static char name[RECORD_SIZE_LIMIT];
    const struct module module = {.kind = MODULE_FILE, .path = name, .build_id.size = 20};
    AUTO_FREE_WITH(capture_free) struct capture capture = {0};
    AUTO_FREE_WITH(feature_set_free) struct feature_set features = {0};
    AUTO_FREE struct buffer records = {0};

    memset(name, 'x', sizeof(name) - 1);
    capture_add_own_event(&capture, name, (struct perf_event_attr){0});
    feature_set_encode_records(&features, &capture, &records);
    assert_is_one_record(&records);
    feature_set_add_build_id(&features, &module);
    assert_is_one_record(&features.sections[FEATURE_BUILD_ID]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_written_is_read_back),
        cmocka_unit_test(a_cut_at_any_byte_gives_all_that_was_flushed_before_it),
        cmocka_unit_test(a_stream_refuses_more_ids_than_a_record_holds),
        cmocka_unit_test(a_long_name_or_path_is_cut_to_fit_its_record),
    };

    for (size_t i = 0; i < NOISE_WORDS; i++)
        noise[i] = hash_mix(i + 1) >> i % 64;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
