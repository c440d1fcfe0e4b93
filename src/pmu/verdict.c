#include "pmu/verdict.h"

#include <math.h>
#include <sys/param.h>

#include "base/text.h"

/* Below these, start-up and the act of measuring outweigh the work. */
#define SHORTEST_RUN_S 0.005
#define SHORTEST_TURN_NS (2.0 * NS_PER_MS)

#define WAITING_CPUS 0.5
#define KERNEL_SHARE 0.5

/* Shares of the cycles or of the issue slots that make a bottleneck. */
#define BAD_SPECULATION_SHARE 0.2
#define FETCH_STALL_SHARE 0.3
#define BACKEND_SLOT_SHARE 0.6

/* Rough costs in cycles, used only to choose between two bottlenecks. */
#define MISPREDICTION_CYCLES 12
#define MEMORY_CYCLES 100

struct judge {
    struct stat_result *result;
    const struct verdict_subject *subject;
};

/* NULL if it is missing, or estimated from too short a time. */
static const struct figure *witness(const struct judge *judge, const char *name)
{
    const struct figure *figure = figure_find(&judge->result->total.metrics, name);

    return figure_has_value(figure) &&
                   (figure->status == FIGURE_COUNTED || figure->running_ns >= SHORTEST_TURN_NS)
               ? figure
               : NULL;
}

static double value_of(const struct judge *judge, const char *name)
{
    const struct figure *figure = witness(judge, name);

    return figure ? figure->value : NAN;
}

static enum rating_level level_of(const struct judge *judge, const char *name)
{
    const struct figure *figure = witness(judge, name);

    return figure ? figure->rating.level : RATING_NONE;
}

static bool is_bad(const struct judge *judge, const char *name)
{
    return level_of(judge, name) >= RATING_POOR;
}

static bool is_fine(const struct judge *judge, const char *name)
{
    return level_of(judge, name) == RATING_GOOD;
}

#define add_evidence(judge, ...) \
    vec_push(&(judge)->result->verdict.evidence, arena_format(&(judge)->result->arena, __VA_ARGS__))

static void cite(const struct judge *judge, const char *name)
{
    const struct figure *figure = witness(judge, name);
    const char *word = figure ? figure->rating.word : NULL;

    if (figure)
        add_evidence(judge, "%s %s%s%s%s", metric_format(figure->unit, figure->value).text,
                     figure->title, word ? " (" : "", word ?: "", word ? ")" : "");
}

/* `names` ends with NULL. */
static void cite_rated(const struct judge *judge, const char *const *names,
                       bool (*is_chosen)(const struct judge *, const char *))
{
    for (; *names; names++) {
        if (is_chosen(judge, *names))
            cite(judge, *names);
    }
}

/* `next` is a perch command without its target, or NULL. */
static void conclude(const struct judge *judge, const char *bound, const char *summary,
                     const char *advice, const char *next)
{
    struct verdict *verdict = &judge->result->verdict;

    verdict->bound = bound;
    verdict->summary = summary;
    verdict->advice = advice;
    verdict->command =
        next ? arena_format(&judge->result->arena, "perch %s %s", next, judge->subject->arguments)
             : NULL;
}

/* The command that samples the event behind a metric. */
static const char *record_metric(const struct judge *judge, const struct figure *figure)
{
    struct buffer text = {0};

    buffer_print(&text, "record -g");
    if (figure && figure->lead_event && !strchr(figure->lead_event, '#')) {
        buffer_print(&text, " -e ");
        text_append_shell_word(&text, figure->lead_event);
    }

    const char *command = arena_string(&judge->result->arena, buffer_text(&text));

    buffer_free(&text);
    return command;
}

static double event_count(const struct judge *judge, const char *name)
{
    const struct figure *figure = figure_find(&judge->result->total.events, name);

    return figure_has_value(figure) ? figure->value : NAN;
}

static bool judge_waiting(const struct judge *judge)
{
    const struct stat_result *result = judge->result;
    double cpus = value_of(judge, "cpus_utilized");
    double switches = event_count(judge, "context-switches");

    if (isnan(cpus))
        cpus = (result->user.value + result->system.value) / result->elapsed.value;
    if (!(cpus < WAITING_CPUS))
        return false;
    add_evidence(judge, "%.2f CPUs kept busy over %s", cpus,
                 format_duration((uint64_t)(result->elapsed.value * NS_PER_S)).text);
    if (switches > 0)
        add_evidence(judge, "%s context switch%s", format_count((uint64_t)ceil(switches)).text,
                     switches > 1 ? "es" : "");
    if (judge->subject->is_wide)
        conclude(judge, "waiting", "Mostly waiting: the CPUs were idle.",
                 "If something is slow, count that process alone, or look at its wake-ups.",
                 "sched record");
    else
        conclude(judge, "waiting", "Mostly waiting, off the CPU.",
                 "Faster code will not help much. Find what it waits for: I/O, a lock, a timer, "
                 "or its turn on a busy CPU.",
                 "record --off-cpu");
    return true;
}

/* From the farthest cache inwards. */
static const char *const miss_metrics[] = {"l3_mpki", "l2_mpki", "l1d_miss_rate", "dtlb_walk_pki",
                                           NULL};
static const char *const stall_metrics[] = {"load_stall_rate", "store_stall_rate",
                                            "backend_stall_rate", NULL};
static const char *const branch_metrics[] = {"branch_mpki", "branch_miss_rate", NULL};

static const struct figure *first_bad(const struct judge *judge, const char *const *names)
{
    for (; *names; names++) {
        if (is_bad(judge, *names))
            return witness(judge, *names);
    }
    return NULL;
}

static const char *last_cache(const struct judge *judge)
{
    return witness(judge, "l3_mpki") ? "l3_mpki" : "l2_mpki";
}

static bool is_memory_cleared(const struct judge *judge)
{
    return (is_fine(judge, last_cache(judge)) || is_fine(judge, "load_stall_rate") ||
            is_fine(judge, "backend_stall_rate")) &&
           !is_bad(judge, last_cache(judge));
}

static bool blames_memory(const struct judge *judge)
{
    bool is_slow = witness(judge, "ipc") && !is_fine(judge, "ipc");
    bool is_backed_up = is_bad(judge, "backend_stall_rate") ||
                        value_of(judge, "backend_bound") > BACKEND_SLOT_SHARE;

    if (is_bad(judge, "load_stall_rate") || is_bad(judge, "store_stall_rate") ||
        is_bad(judge, last_cache(judge)))
        return true;
    /* A nearer cache's misses are cheap, unless the core is seen to suffer. */
    if (first_bad(judge, miss_metrics))
        return (is_slow || is_backed_up) && !is_fine(judge, "load_stall_rate");
    /* Only memory stops a back end for nearly all of the time. */
    return level_of(judge, "backend_stall_rate") == RATING_SEVERE && is_bad(judge, "ipc") &&
           !is_memory_cleared(judge);
}

static bool blames_branches(const struct judge *judge)
{
    if (value_of(judge, "bad_speculation") > BAD_SPECULATION_SHARE)
        return true;
    /* A high rate does no harm where branches are rare. */
    return witness(judge, "branch_mpki")
               ? is_bad(judge, "branch_mpki")
               : is_bad(judge, "branch_miss_rate") && !is_fine(judge, "ipc");
}

static bool branches_cost_more(const struct judge *judge)
{
    return value_of(judge, "branch_mpki") * MISPREDICTION_CYCLES >
           value_of(judge, last_cache(judge)) * MEMORY_CYCLES;
}

static const char *layout_advice(const struct judge *judge)
{
    const struct result_cluster *cluster = judge->result->clusters.items;
    uint64_t size = cluster ? MAX(cluster->caches[BOARD_L2], cluster->caches[BOARD_L3]) : 0;
    const char *fit =
        size ? arena_format(&judge->result->arena, "%g KiB of ", (double)size / KIB) : "";

    return arena_format(&judge->result->arena,
                        "Touch fewer cache lines: keep the fields that a loop uses together (a "
                        "structure of arrays), walk memory in order, and work in blocks that fit "
                        "the %scache.",
                        fit);
}

static void conclude_memory(const struct judge *judge)
{
    const struct figure *misses = first_bad(judge, miss_metrics);
    const char *next = record_metric(judge, misses ?: first_bad(judge, stall_metrics));

    cite_rated(judge, miss_metrics, is_bad);
    cite_rated(judge, stall_metrics, is_bad);
    cite(judge, "ipc");
    if (is_fine(judge, "ipc"))
        conclude(
            judge, "memory",
            "Streaming through memory: the core keeps going, so bandwidth is the likely limit.",
            "Move fewer bytes: use smaller types, and do all the work on a block of data in "
            "one pass. More threads will share the same bandwidth.",
            next);
    else if (misses && strcmp(misses->name, "dtlb_walk_pki") == 0)
        conclude(judge, "memory", "Bound by memory: its accesses miss the TLB.",
                 "Keep data that is used together on the same pages, or use huge pages.", next);
    else
        conclude(judge, "memory", "Bound by memory.", layout_advice(judge), next);
}

static void conclude_branches(const struct judge *judge)
{
    cite_rated(judge, branch_metrics, is_bad);
    cite(judge, "bad_speculation");
    cite(judge, "ipc");
    conclude(judge, "branches", "Bound by mispredicted branches.",
             "Make the hot branches predictable, by sorting or grouping the data, or replace them "
             "with selects or tables. Profile-guided optimisation helps too.",
             record_metric(judge, witness(judge, "branch_mpki")));
}

static bool judge_fetching(const struct judge *judge)
{
    if (!(value_of(judge, "icache_stall_rate") > FETCH_STALL_SHARE) &&
        !(is_bad(judge, "l1i_mpki") && !is_fine(judge, "ipc")))
        return false;
    cite(judge, "icache_stall_rate");
    cite(judge, "l1i_mpki");
    cite(judge, "ipc");
    conclude(judge, "memory", "Bound by memory: its code does not fit the instruction cache.",
             "Make the hot code smaller and keep it together: less inlining and unrolling, "
             "link-time and profile-guided optimisation.",
             record_metric(judge, witness(judge, "l1i_mpki")));
    return true;
}

/* Computation is what remains, so it needs the others ruled out, or a core at full speed. */
static bool judge_computation(const struct judge *judge)
{
    const struct figure *ipc = witness(judge, "ipc");
    bool has_branches = witness(judge, "branch_mpki") || witness(judge, "branch_miss_rate");

    if (!ipc || !is_memory_cleared(judge) ||
        (!is_fine(judge, "ipc") && is_bad(judge, "frontend_stall_rate")) ||
        (is_bad(judge, "ipc") && !has_branches))
        return false;
    cite(judge, "ipc");
    cite_rated(judge, miss_metrics, is_fine);
    cite_rated(judge, stall_metrics, is_fine);
    cite_rated(judge, branch_metrics, is_fine);
    if (is_bad(judge, "ipc"))
        conclude(judge, "computation", "Bound by computation: its instructions are slow ones.",
                 "Look for divisions, long chains of dependent results, atomics, barriers and "
                 "uncached memory.",
                 "record -g");
    else
        conclude(judge, "computation",
                 has_branches || ipc->value > 1.5
                     ? "Bound by computation."
                     : "Probably bound by computation; mispredicted branches were not counted.",
                 "Execute fewer instructions: a better algorithm, SIMD, or the compiler's -O3 and "
                 "-mcpu. Or spread the work over more cores.",
                 "record -g");
    return true;
}

static void conclude_unknown(const struct judge *judge)
{
    const struct verdict_subject *subject = judge->subject;
    bool has_misses = witness(judge, "l2_mpki") || witness(judge, "l3_mpki");

    cite(judge, "cpus_utilized");
    cite(judge, "ipc");
    cite(judge, last_cache(judge));
    cite_rated(judge, stall_metrics, is_bad);
    if (is_bad(judge, "frontend_stall_rate"))
        cite(judge, "frontend_stall_rate");
    if (!subject->has_pmu)
        conclude(judge, "unknown", "Too little evidence: without a PMU, only time can be measured.",
                 NULL, "record -g");
    else if (!subject->is_default)
        conclude(judge, "unknown", "Too little evidence: these events do not show what limits it.",
                 NULL, "stat");
    else if (has_misses)
        conclude(judge, "unknown", "Too little evidence: no one cause stands out.", NULL,
                 "stat -ddd --no-multiplex");
    else
        conclude(judge, "unknown", "Too little evidence: cache misses could not be counted.", NULL,
                 "record -g");
}

static void judge_work(const struct judge *judge)
{
    bool is_memory = blames_memory(judge);

    if (blames_branches(judge) && (!is_memory || branches_cost_more(judge)))
        conclude_branches(judge);
    else if (is_memory)
        conclude_memory(judge);
    else if (!judge_fetching(judge) && !judge_computation(judge))
        conclude_unknown(judge);

    const struct stat_result *result = judge->result;
    double kernel_share = result->system.value / (result->user.value + result->system.value);

    /* The kernel shares these times out by the tick. */
    if (kernel_share > KERNEL_SHARE && result->system.value > 0.05)
        add_evidence(judge, "%.0f%% of its CPU time was in the kernel", 100 * kernel_share);
}

void verdict_reach(struct stat_result *result, const struct verdict_subject *subject)
{
    struct judge judge = {result, subject};
    double cpus = value_of(&judge, "cpus_utilized");
    double busy_s = result->elapsed.value * (cpus < 1 ? cpus : 1);

    /* A short program waits for its own start. */
    if (result->elapsed.value >= 4 * SHORTEST_RUN_S && judge_waiting(&judge))
        return;
    if (busy_s >= SHORTEST_RUN_S) {
        judge_work(&judge);
        return;
    }
    add_evidence(&judge, "it %s for %s", cpus < 1 ? "kept a CPU busy" : "was measured",
                 format_duration((uint64_t)(busy_s * NS_PER_S)).text);
    conclude(&judge, "unknown", "Too little evidence: the run was too short.",
             "Give it more work, so that starting up does not dominate.", NULL);
}
