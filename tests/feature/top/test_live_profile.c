/* How top's samples fade, and what it lets go of. */
#include "tests/support/unit.h"

#include "feature/top/live_profile.h"

struct fixture {
    struct source source;
    struct filter_options everything;
    struct filter filter;
    struct live_profile live;
};

static int set_up(void **state)
{
    struct fixture *fixture = *state = memory_alloc(1, sizeof(*fixture));
    struct perf_event_attr attr = {.size = sizeof(attr)};
    struct error err;

    fixture->source.machine.modules = &fixture->source.capture.modules;
    capture_add_event(&fixture->source.capture, &attr, sizeof(attr));
    fixture->live = (struct live_profile){
        .source = &fixture->source, .filter = &fixture->filter, .half_life_ns = NS_PER_S};
    live_profile_init(&fixture->live);
    return filter_init(&fixture->filter, &fixture->everything, &err);
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;

    live_profile_free(&fixture->live);
    filter_free(&fixture->filter);
    machine_free(&fixture->source.machine);
    capture_free(&fixture->source.capture);
    free(fixture);
    return 0;
}

/* A sample with a period of one, in a thread whose id is `tid`. */
static void deliver(struct fixture *fixture, int32_t tid, uint64_t address)
{
    struct machine *machine = &fixture->source.machine;
    struct call_frame frames[] = {{.address = address}, {.address = 1}};
    struct record record = {.type = PERF_RECORD_SAMPLE,
                            .event = fixture->source.capture.events.items[0],
                            .sample.period = 1};
    struct delivery delivery = {&record,
                                machine,
                                machine_thread(machine, tid, tid),
                                {.frames = frames, .depth = COUNT_OF(frames)}};
    struct error err;

    assert_int_equal(fixture->live.sink.take(&fixture->live.sink, &delivery, &err), 0);
}

static uint64_t leaf_of(const struct profile *profile, const struct profile_row *row)
{
    return profile->stacks->sites.items[stack_table_get(profile->stacks, row->key.stack).sites[0]]
        .offset;
}

TEST(a_sample_halves_with_each_half_life_and_goes_after_four)
{
    struct fixture *fixture = *state;
    const struct profile *shown = &fixture->live.shown;

    for (int second = 1; second <= 6; second++) {
        deliver(fixture, second, 0x100 * (uint64_t)second);
        live_profile_refresh(&fixture->live, (uint64_t)second * NS_PER_S);
    }
    assert_int_equal(shown->series.items[0].samples, 4);
    assert_int_equal(shown->rows.count, 4);
    for (size_t i = 0; i < 4; i++) {
        const struct profile_row *row = &shown->rows.items[i];

        assert_int_equal(leaf_of(shown, row), 0x100 * (3 + i));
        assert_int_equal(shown->tasks.items[row->key.task].tid, 3 + i);
        assert_int_equal(15 * row->weight, shown->series.items[0].weight << i);
    }
}

TEST(paused_and_forgotten_samples_do_not_count)
{
    struct fixture *fixture = *state;

    deliver(fixture, 1, 0x100);
    live_profile_refresh(&fixture->live, 1);
    deliver(fixture, 1, 0x200);
    live_profile_reset(&fixture->live);
    fixture->live.is_paused = true;
    deliver(fixture, 1, 0x300);
    fixture->live.is_paused = false;
    deliver(fixture, 1, 0x400);
    live_profile_refresh(&fixture->live, 2);
    assert_int_equal(fixture->live.shown.rows.count, 1);
    assert_int_equal(leaf_of(&fixture->live.shown, fixture->live.shown.rows.items), 0x400);
}

TEST(stacks_that_never_repeat_take_bounded_memory)
{
    struct fixture *fixture = *state;
    const struct profile *shown = &fixture->live.shown;
    uint64_t next = 0x1000;

    for (uint64_t second = 1; second <= 60; second++) {
        for (int i = 0; i < 1000; i++)
            deliver(fixture, 1, next++);
        live_profile_refresh(&fixture->live, second * NS_PER_S);
        assert_in_range(stack_table_count(shown->stacks), 1000, 12000);
        assert_in_range(shown->stacks->sites.count, 1000, 12000);
        for (size_t i = 0; i < shown->rows.count; i++)
            assert_int_equal(leaf_of(shown, &shown->rows.items[i]), next - shown->rows.count + i);
    }
}

TEST(a_thread_that_takes_its_first_name_again_is_the_same_task)
{
    struct profile profile = {0};

    assert_int_equal(profile_add_task(&profile, (struct task){7, 7, ":7"}), 0);
    assert_int_equal(profile_add_task(&profile, (struct task){7, 7, "idle"}), 0);
    assert_int_equal(profile_add_task(&profile, (struct task){7, 7, "busy"}), 1);
    assert_int_equal(profile_add_task(&profile, (struct task){7, 7, "idle"}), 0);
    assert_int_equal(profile_add_task(&profile, (struct task){7, 7, "busy"}), 1);
    profile_free(&profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_sample_halves_with_each_half_life_and_goes_after_four,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(paused_and_forgotten_samples_do_not_count, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(stacks_that_never_repeat_take_bounded_memory, set_up,
                                        tear_down),
        cmocka_unit_test(a_thread_that_takes_its_first_name_again_is_the_same_task),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
