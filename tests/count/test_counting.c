/* From readings to ratings and a verdict, on cores that no emulator has. */
#include "tests/support/unit.h"
#include <math.h>

#include "base/io/embedded.h"
#include "base/io/file.h"
#include "base/text.h"
#include "count/import/import.h"
#include "count/planner.h"
#include "count/result_build.h"
#include "count/verdict.h"
#include "hardware/formula.h"
#include "view/text/stat_json.h"

#define SECOND 1e9
#define assert_near(value, expected) assert_true(fabs((value) / (expected)-1) < 0.005)

struct reading {
    const char *event;
    double count;
};

struct bench {
    struct topology topology;
    struct plan plan;
    struct stat_result result;
    counter_value_vec values;
};

/* A cluster of one CPU for each core, with a PMU of its own. `second` may be NULL. */
static void bench_open(struct bench *bench, const char *first, const char *second,
                       const string_vec *events)
{
    const char *cores[] = {first, second};
    struct topology *topology = &bench->topology;
    struct error err;

    *bench = (struct bench){.topology = {.root = "/nonexistent", .model = ""}};
    for (int i = 0; i < 2 && cores[i]; i++) {
        struct cluster *cluster = &topology->clusters[topology->cluster_count++];

        *cluster = (struct cluster){.label = cores[i],
                                    .pmu_name = cores[i],
                                    .pmu_type = 8 + (uint32_t)i,
                                    .cpus_text = i ? "1" : "0",
                                    .code_limit = UINT16_MAX};
        assert_true(core_load(&cluster->core, cores[i]));
        cpu_list_add(&cluster->cpus, i);
        cpu_list_add(&topology->online, i);
        topology->pmu_count++;
    }
    assert_int_equal(plan_build(&bench->plan, topology,
                                &(struct plan_request){.events = *events, .is_dry_run = true},
                                &err),
                     0);
    result_start(&bench->result, topology);
}

static void bench_close(struct bench *bench)
{
    stat_result_free(&bench->result);
    vec_free(&bench->values);
    plan_free(&bench->plan);
    topology_free(&bench->topology);
}

static void bench_add(struct bench *bench, size_t event, int cluster, double count, double running,
                      double eligible)
{
    vec_push(&bench->values, (struct counter_value){.event = event,
                                                    .cluster = cluster,
                                                    .cpu = -1,
                                                    .count = count,
                                                    .running = running,
                                                    .eligible = eligible,
                                                    .wall = SECOND});
}

static void bench_sum(struct bench *bench)
{
    struct target target = {.kind = TARGET_COMMAND};

    result_add_run(&bench->result, &(struct counters){.plan = &bench->plan, .target = &target},
                   &bench->values, &(struct result_split){0}, 1);
    verdict_decide(&bench->result,
                   &(struct verdict_context){.arguments = "-- app", .has_pmu = true});
}

/* `readings` end with a NULL event. */
static void bench_judge(struct bench *bench, const char *core, const struct reading *readings)
{
    string_vec events = {0};

    for (size_t i = 0; readings[i].event; i++)
        vec_push(&events, readings[i].event);
    bench_open(bench, core, NULL, &events);
    for (size_t i = 0; readings[i].event; i++)
        bench_add(bench, i, 0, readings[i].count, SECOND, SECOND);
    bench_sum(bench);
    vec_free(&events);
}

#define JUDGE(bench, core, ...) bench_judge(bench, core, (struct reading[]){__VA_ARGS__, {0}})

static const struct figure *metric(const struct bench *bench, const char *name)
{
    const struct figure *figure = figure_find(&bench->result.total.metrics, name);

    assert_non_null(figure);
    return figure;
}

/* A reading of a Raspberry Pi 5 that its user has published. */
TEST(a_low_count_of_demand_misses_needs_a_witness)
{
    struct reading readings[] = {{"r08", 451509505938}, {"r11", 173047575240}, {"r17", 332089576},
                                 {"r16", 13118245162},  {"r2a", 6328032204},   {0}};
    struct bench bench;

    for (size_t count = 5; count >= 3; count--) {
        readings[count].event = NULL;
        bench_judge(&bench, "cortex-a76", readings);
        assert_near(metric(&bench, "l2_mpki")->value, 0.7355);
        assert_string_equal(metric(&bench, "l2_mpki")->rating.word,
                            count == 5 ? "understated" : "inconclusive");
        assert_string_equal(bench.result.verdict.bound, "computation");
        bench_close(&bench);
    }
}

TEST(ratings_fit_the_core)
{
    struct bench bench;

    for (int is_in_order = 0; is_in_order < 2; is_in_order++) {
        JUDGE(&bench, is_in_order ? "cortex-a53" : "cortex-a72", {"r08", 17}, {"r11", 10});
        assert_string_equal(metric(&bench, "ipc")->rating.word,
                            is_in_order ? "near the limit" : "good");
        bench_close(&bench);
    }
    for (int hits = 0; hits < 2; hits++) {
        JUDGE(&bench, "cortex-a53", {"r08", 100}, {"r13", 90}, {"r04", 90}, {"r03", hits ? 1 : 30});
        assert_string_equal(metric(&bench, "access_per_instruction")->rating.word,
                            hits ? "heavy but cached" : "severe");
        bench_close(&bench);
    }
}

/* Worked by hand from Arm's formulas, for 1000 cycles. */
TEST(top_down_has_each_cores_corrections)
{
    static const char *const names[] = {"frontend_bound", "backend_bound", "bad_speculation",
                                        "retiring"};
    static const struct {
        const char *core;
        double front_slots, back_slots, shares[4];
    } cases[] = {
        {"neoverse-v1", 1600, 2400, {0.16, 0.3, 0.14, 0.4}},
        {"neoverse-v2", 1600, 2400, {0.19, 0.27, 0.14, 0.4}},
        {"neoverse-n2", 1000, 1500, {0.19, 0.27, 0.14, 0.4}},
        {"neoverse-n2-early", 2000, 1500, {0.19, 0.27, 0.14, 0.4}},
    };
    struct bench bench;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        JUDGE(&bench, cases[i].core, {"r11", 1000}, {"r10", 10}, {"r3a", 800}, {"r3b", 1000},
              {"r3e", cases[i].front_slots}, {"r3d", cases[i].back_slots},
              {"r3f", cases[i].front_slots + cases[i].back_slots});
        for (size_t share = 0; share < COUNT_OF(names); share++)
            assert_near(metric(&bench, names[share])->value, cases[i].shares[share]);
        bench_close(&bench);
    }
}

TEST(time_on_another_cluster_is_never_scaled)
{
    const char *names = "instructions,cycles";
    struct bench bench;

    /* An RK3399's published reading of a task pinned to its A72s. */
    bench_open(&bench, "cortex-a53", "cortex-a72", &(string_vec){&names, 1, 1});
    bench_add(&bench, 0, 0, 0, 0, 0);
    bench_add(&bench, 0, 1, 2488961, 2079000, 2079000);
    bench_sum(&bench);
    assert_true(bench.result.total.events.items[0].value == 2488961);
    assert_int_equal(bench.result.total.events.items[0].status, FIGURE_COUNTED);
    bench_close(&bench);

    /* Each cluster is scaled by its own share, and the ratio is that of the sums. */
    bench_open(&bench, "cortex-a53", "cortex-a72", &(string_vec){&names, 1, 1});
    bench_add(&bench, 0, 0, 100, 250, 1000);
    bench_add(&bench, 1, 0, 250, 250, 1000);
    bench_add(&bench, 0, 1, 4000, 1000, 1000);
    bench_add(&bench, 1, 1, 2000, 1000, 1000);
    bench_sum(&bench);
    assert_true(bench.result.total.events.items[0].value == 4400);
    assert_near(metric(&bench, "ipc")->value, 4400.0 / 3000);
    assert_near(metric(&bench, "ipc")->share, 0.625);
    assert_int_equal(metric(&bench, "ipc")->status, FIGURE_ESTIMATED);
    bench_close(&bench);
}

static void check_metric(const struct core *core, const struct metric *checked, struct arena *arena)
{
    vec_each (name, &checked->confirmed_by)
        assert_non_null(core_find_metric(core, *name));
    assert_string_not_equal(checked->title, checked->name);
    vec_each (formula, &checked->formulas) {
        struct named_count counts[16] = {{METRIC_SECONDS, 1}, {METRIC_CPU_SECONDS, 1}};
        struct core wide = *core;
        struct metric_value value;
        string_vec names = {0};
        size_t count = 2;

        wide.slots = 4;
        metric_formula_events(core, *formula, arena, &names);
        vec_each (name, &names) {
            if (!core_find_event(core, *name) && !text_starts_with(*name, "dram_") &&
                strcmp(*name, "task-clock") != 0)
                fail_msg("%s: %s needs %s", core->id, checked->name, *name);
            counts[count++] = (struct named_count){*name, 3};
        }
        assert_true(metric_formula_evaluate(&wide, *formula, counts, count, &value));
        vec_free(&names);
    }
}

/* The files are read without complaint, so a slip in one has to be caught here. */
TEST(every_cores_file_holds_together)
{
    struct arena arena = {0};
    string_vec ids = {0};

    for (const struct embedded_file *file = embedded_files; file->path; file++) {
        const char *name = path_name(file->path);

        if (strstr(file->path, "/cores/") && strstr(file->data, "\nname = "))
            vec_push(&ids, arena_copy(&arena, name, strcspn(name, ".")));
    }
    assert_true(ids.count > 30);
    vec_each (id, &ids) {
        struct core core;

        assert_true(core_load(&core, *id));
        assert_non_null(core_find_event(&core, "cycles"));
        assert_non_null(core_find_event(&core, "instructions"));
        vec_each (alias, &core.aliases) {
            vec_each (choice, &alias->choices)
                assert_non_null(core_find_event(&core, *choice));
        }
        vec_each (checked, &core.metrics)
            check_metric(&core, checked, &arena);
        core_free(&core);
    }
    vec_free(&ids);
    arena_free(&arena);
}

TEST(a_formula_needs_no_spaces_after_its_numbers)
{
    struct arena arena = {0};
    string_vec names = {0};
    struct core core;

    assert_true(core_load(&core, "cortex-a53"));
    metric_formula_events(&core, "1000*x/(2.5e3+y)", &arena, &names);
    assert_true(names.count == 2 && string_vec_has(&names, "x") && string_vec_has(&names, "y"));
    vec_free(&names);
    core_free(&core);
    arena_free(&arena);
}

TEST(a_result_of_schema_1_is_still_read)
{
    struct stat_result result;
    struct error err;

    assert_int_equal(
        stat_result_import(&result, "tests/formats/stat-1.json", &(struct result_rating){0}, &err),
        0);

    const struct figure *refills = figure_find(&result.total.events, "l2d_cache_refill");

    assert_int_equal(result.runs, 3);
    assert_string_equal(result.clusters.items[0].core, "Cortex-A53");
    assert_int_equal(refills->repeats.count, 3);
    assert_true(fabs(refills->value / (32768 * 20) - 1) < 0.02);
    assert_int_equal(figure_find(&result.total.events, "branches")->status, FIGURE_UNSUPPORTED);
    assert_int_equal(figure_find(&result.total.metrics, "l2_mpki")->rating.level, RATING_SEVERE);
    assert_string_equal(figure_find(&result.total.metrics, "l2_hit_rate")->unit, "%");
    assert_string_equal(result.verdict.bound, "memory");
    stat_result_free(&result);
}

static char *as_json(const struct stat_result *result)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    stat_json_finish(&(struct json){0}, out, result);
    fclose(out);
    return text;
}

TEST(a_result_reads_back_as_it_was_written)
{
    struct bench bench;
    struct stat_result read;
    struct error err;

    JUDGE(&bench, "cortex-a76", {"r08", 1e12}, {"r11", 4e11}, {"r17", 3}, {"r06", 0});

    AUTO_FREE char *written = as_json(&bench.result);

    assert_int_equal(
        stat_result_parse(&read, "it", written, strlen(written), &(struct result_rating){0}, &err),
        0);

    AUTO_FREE char *again = as_json(&read);

    assert_string_equal(again, written);
    stat_result_free(&read);
    bench_close(&bench);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_low_count_of_demand_misses_needs_a_witness),
        cmocka_unit_test(ratings_fit_the_core),
        cmocka_unit_test(top_down_has_each_cores_corrections),
        cmocka_unit_test(time_on_another_cluster_is_never_scaled),
        cmocka_unit_test(every_cores_file_holds_together),
        cmocka_unit_test(a_formula_needs_no_spaces_after_its_numbers),
        cmocka_unit_test(a_result_of_schema_1_is_still_read),
        cmocka_unit_test(a_result_reads_back_as_it_was_written),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
