#include "count/verdict.h"

#include <math.h>

#include "base/text.h"
#include "count/cycle_account.h"

/* Below this, start-up and the act of measuring outweigh the work. */
#define SHORTEST_RUN_S 0.005

/* The kernel shares CPU time out by the tick, which may be 10 ms. */
#define FEWEST_KERNEL_S 0.02

#define WAITING_CPUS 0.5
#define WAITING_HZ 2e8 /* half of a slow board's clock */
#define KERNEL_SHARE 0.5
#define PAGE_FAULT_S 2e-6
#define SWITCH_S 10e-6

/* A loss that is worth a word although it is not the bottleneck. */
#define NOTABLE_SHARE 0.2

/* A share this large could hide a bottleneck that was not counted. */
#define DOUBTFUL_SHARE 0.3

/* Misses that come this often overlap, so their latency is not what counts. */
#define STREAMING_BYTES_PER_CYCLE 1.0
#define LINE_BYTES 64

struct judge {
    struct stat_result *result;
    const struct verdict_context *context;
    struct cycle_account account;
};

/* The metrics that are evidence of each cause. Lists end with NULL; outer caches come first. */
static const struct {
    const char *bound;
    const char *words;
    const char *misses[6];
    const char *stalls[6];
} causes[CAUSE_COUNT] = {
    {"memory",
     "spent waiting for data",
     {"l3_mpki", "l2_mpki", "l1d_miss_rate", "l1d_mpki", "dtlb_walk_pki"},
     {"load_stall_rate", "store_stall_rate", "memory_stall_rate", "backend_stall_rate"}},
    {"branches",
     "lost to mispredicted branches",
     {"branch_mpki", "branch_miss_rate"},
     {"bad_speculation"}},
    {"frontend",
     "spent waiting for instructions",
     {"l1i_mpki"},
     {"icache_stall_rate", "frontend_stall_rate"}},
};

static const struct figure *reliable_metric(const struct judge *judge, const char *name)
{
    return cycle_account_metric(&judge->result->total, name);
}

static double value_of(const struct judge *judge, const char *name)
{
    const struct figure *figure = reliable_metric(judge, name);

    return figure ? figure->value : NAN;
}

static bool is_bad(const struct figure *figure)
{
    return figure && figure->rating.level >= RATING_POOR;
}

static const struct figure *first_bad(const struct judge *judge, const char *const *names)
{
    while (*names && !is_bad(reliable_metric(judge, *names)))
        names++;
    return *names ? reliable_metric(judge, *names) : NULL;
}

/* The figure that says most: the first that is bad, or else the first that was counted. */
static const struct figure *most_telling(const struct judge *judge, const char *const *names)
{
    const struct figure *figure = first_bad(judge, names);

    while (!figure && *names)
        figure = reliable_metric(judge, *names++);
    return figure;
}

/* The count of a software event, with any modifier; or NAN. */
static double event_count(const struct judge *judge, const char *name)
{
    const struct figure *found =
        vec_find(event, &judge->result->total.events,
                 text_starts_with(event->name, name) && strchr(":", event->name[strlen(name)]));

    return found ? found->value : NAN;
}

#define text_of(judge, ...) arena_format(&(judge)->result->arena, __VA_ARGS__)
#define add_evidence(judge, ...) \
    vec_push(&(judge)->result->verdict.evidence, text_of(judge, __VA_ARGS__))

static void cite(const struct judge *judge, const struct figure *figure)
{
    const char *word = figure ? figure->rating.word : NULL;

    if (figure)
        add_evidence(judge, "%s %s%s%s%s", metric_format(figure->unit, figure->value).text,
                     figure->title ?: figure->name, word ? " (" : "", word ?: "", word ? ")" : "");
}

static void cite_loss(const struct judge *judge, enum stall_cause cause)
{
    const struct cycle_loss *loss = &judge->account.losses[cause];
    /* A back end's stalls include those on arithmetic. */
    bool is_bound = cause == CAUSE_MEMORY && loss->is_measured && !loss->is_bottleneck &&
                    !reliable_metric(judge, "load_stall_rate");

    if (judge->account.has_cycles)
        add_evidence(judge, "%s %.0f%% of the cycles %s",
                     is_bound            ? "at most"
                     : loss->is_measured ? "about"
                                         : "an estimated",
                     100 * (is_bound ? loss->most : loss->share), causes[cause].words);
}

/* `next` is a perch command without its target, or NULL. */
static void conclude(const struct judge *judge, const char *bound, const char *summary,
                     const char *advice, const char *next)
{
    struct verdict *verdict = &judge->result->verdict;
    const char *arguments = judge->context->arguments;

    verdict->bound = bound;
    verdict->summary = summary;
    verdict->advice = advice;
    if (next && arguments)
        verdict->command = text_of(judge, "perch %s %s", next, arguments);
    else if (next)
        verdict->advice = text_of(judge, "%s%sNext, run the program under `perch %s`.",
                                  advice ?: "", advice ? " " : "", next);
}

/* The command that samples the event behind a metric. */
static const char *record_metric(const struct judge *judge, const struct figure *figure)
{
    AUTO_FREE struct buffer event = {0};

    if (!figure || !figure->lead_event || strchr(figure->lead_event, '#'))
        return "record -g";
    text_append_shell_word(&event, figure->lead_event);
    return text_of(judge, "record -g -e %s", buffer_text(&event));
}

static double cpus_kept_busy(const struct judge *judge)
{
    const struct stat_result *result = judge->result;
    double cpus = value_of(judge, "cpus_utilized");

    return isnan(cpus) ? (result->user.value + result->system.value) / result->elapsed.value : cpus;
}

static bool judge_waiting(const struct judge *judge)
{
    const struct stat_result *result = judge->result;
    const struct figure *cycles = figures_cycles(&result->total);
    double cpus = cpus_kept_busy(judge), elapsed = result->elapsed.value;
    double switches = event_count(judge, "context-switches");
    const char *over = elapsed < 1e9 ? text_of(judge, " over %s",
                                               format_duration((uint64_t)(elapsed * NS_PER_S)).text)
                                     : "";

    if (cpus < WAITING_CPUS)
        add_evidence(judge, "%.2f CPUs kept busy%s", cpus, over);
    else if (isnan(cpus) && cycles && !cycles->is_user_only && cycles->value > 0 &&
             cycles->value / elapsed < WAITING_HZ)
        add_evidence(judge, "only %s cycles%s", format_count((uint64_t)cycles->value).text, over);
    else
        return false;
    if (switches > 0 && switches < 1e18)
        add_evidence(judge, "%s context switch%s", format_count((uint64_t)ceil(switches)).text,
                     switches > 1 ? "es" : "");
    if (judge->context->is_system_wide)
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

static void conclude_too_short(const struct judge *judge, double busy_s)
{
    add_evidence(judge, "it %s for %s",
                 cpus_kept_busy(judge) < 1 ? "kept a CPU busy" : "was measured",
                 format_duration((uint64_t)(fmax(busy_s, 0) * NS_PER_S)).text);
    conclude(judge, "unknown", "Too little evidence: the run was too short.",
             "Give it more work, so that starting up does not dominate.", NULL);
}

/* `trace` takes neither -C nor -G. */
static bool can_trace(const char *arguments)
{
    for (; arguments && *arguments && strncmp(arguments, "-- ", 3) != 0; arguments++) {
        if (strncmp(arguments, "-C ", 3) == 0 || strncmp(arguments, "-G ", 3) == 0)
            return false;
    }
    return true;
}

static bool judge_kernel(const struct judge *judge, double busy_s)
{
    const struct stat_result *result = judge->result;
    double share = result->system.value / (result->user.value + result->system.value);
    double kernel_s = result->system.value;

    if (result->kernel_share > 0) {
        share = result->kernel_share;
        kernel_s = share * cpus_kept_busy(judge) * result->elapsed.value;
    }
    if (!(share > KERNEL_SHARE))
        return false;
    if (kernel_s < FEWEST_KERNEL_S && !(result->kernel_share > 0)) {
        conclude_too_short(judge, busy_s);
        return true;
    }

    double faults = event_count(judge, "page-faults");
    double switches = event_count(judge, "context-switches");
    const char *advice =
        "Make fewer system calls, and do more in each: larger buffers, readv and sendmmsg, or "
        "mmap. Wait in poll or epoll instead of asking again and again.";
    const char *next = can_trace(judge->context->arguments) ? "trace -s" : "record -g";

    add_evidence(judge, "%.0f%% of its CPU time was in the kernel", 100 * share);
    if (faults * PAGE_FAULT_S > kernel_s / 3) {
        add_evidence(judge, "%.0f page faults for each second of that", faults / kernel_s);
        advice = "Fault fewer pages in: reuse memory instead of mapping it anew, start fewer "
                 "processes, or use MAP_POPULATE or huge pages.";
        next = "record -g";
    } else if (switches * SWITCH_S > kernel_s / 3) {
        add_evidence(judge, "%.0f context switches for each second of that", switches / kernel_s);
        advice = "Switch threads less often: hand work over in batches, and make fewer system "
                 "calls that block.";
    }
    conclude(judge, "kernel", "Bound by the kernel.", advice, next);
    return true;
}

/* A rating judges one figure alone. Where the cycles say otherwise, its word must not mislead. */
static void reword(const struct judge *judge, const char *const *names, bool was_bad,
                   const char *word)
{
    for (; *names; names++) {
        struct figure *figure = (struct figure *)reliable_metric(judge, *names);

        if (figure && (was_bad ? is_bad(figure) : figure->rating.level == RATING_GOOD))
            figure->rating = (struct rating){word, RATING_FAIR};
    }
}

static const char *layout_advice(const struct judge *judge)
{
    const struct result_cluster *cluster = stat_result_busiest_cluster(judge->result);
    uint64_t size = cluster ? MAX(cluster->caches[BOARD_L2], cluster->caches[BOARD_L3]) : 0;

    return text_of(judge,
                   "Touch fewer cache lines: keep the fields that a loop uses together (a "
                   "structure of arrays), walk memory in order, and work in blocks that fit the "
                   "%scache.",
                   size ? text_of(judge, "%g KiB of ", (double)size / KIB) : "");
}

/* Adds the evidence, if the traffic is heavy. */
static bool is_streaming(const struct judge *judge)
{
    double per_cycle = LINE_BYTES * judge->account.last_cache_mpki / 1000 * value_of(judge, "ipc");
    const struct figure *cycles = figures_cycles(&judge->result->total);
    double per_second = cycles ? per_cycle * cycles->value / judge->result->elapsed.value : NAN;

    if (!(per_cycle >= STREAMING_BYTES_PER_CYCLE))
        return false;
    add_evidence(judge, "%.1f bytes a cycle come from memory%s%s", per_cycle,
                 isfinite(per_second) ? ": " : "",
                 isfinite(per_second) ? metric_format("B/s", per_second).text : "");
    return true;
}

struct diagnosis {
    const char *cause; /* follows "Bound by" */
    const char *advice;
};

static struct diagnosis explain_memory(const struct judge *judge, const struct figure *misses)
{
    double stores = value_of(judge, "store_stall_rate");

    if (stores > judge->account.losses[CAUSE_MEMORY].share / 2)
        return (struct diagnosis){"memory: its stores stall",
                                  "Write fewer bytes, and write whole cache lines in order. Keep "
                                  "threads from writing to the same line."};
    if (is_streaming(judge))
        return (struct diagnosis){
            "memory: it streams data, so bandwidth is the likely limit",
            "Move fewer bytes: use smaller types, and do all the work on a block "
            "of data in one pass. More threads will share the same bandwidth."};
    if (misses && strcmp(misses->name, "dtlb_walk_pki") == 0 && is_bad(misses))
        return (struct diagnosis){
            "memory: its accesses miss the TLB",
            "Keep data that is used together on the same pages, or use huge pages."};
    if (misses && !is_bad(misses) && !reliable_metric(judge, "load_stall_rate") &&
        value_of(judge, "ipc") * judge->account.last_cache_mpki < 1)
        return (struct diagnosis){
            "memory, although few loads miss the last cache",
            "Look for heavy stores, lines that threads share, uncached memory, "
            "and chains of loads that miss L1."};
    return (struct diagnosis){"memory", layout_advice(judge)};
}

static struct diagnosis explain_frontend(const struct judge *judge)
{
    const struct figure *misses = reliable_metric(judge, "l1i_mpki");
    bool is_cache =
        value_of(judge, "icache_stall_rate") > NOTABLE_SHARE || (misses && misses->value > 5);

    return (struct diagnosis){is_cache
                                  ? "the front end: its code does not fit the instruction cache"
                                  : "the front end: instructions are not fetched fast enough",
                              "Make the hot code smaller and keep it together: less inlining and "
                              "unrolling, link-time and profile-guided optimisation."};
}

static void conclude_stalled(const struct judge *judge)
{
    enum stall_cause cause = judge->account.worst;
    const struct figure *misses = most_telling(judge, causes[cause].misses);
    const struct figure *stalls = most_telling(judge, causes[cause].stalls);
    struct diagnosis diagnosis = {
        "mispredicted branches",
        "Make the hot branches predictable, by sorting or grouping the data, "
        "or replace them with selects or tables. Profile-guided optimisation "
        "helps too."};

    /* Misses can be hidden, so they alone are no proof unless the core is slow too. */
    bool is_certain = judge->account.losses[cause].is_measured ||
                      (cause == CAUSE_MEMORY ? is_bad(reliable_metric(judge, "ipc"))
                                             : reliable_metric(judge, "ipc") != NULL);

    if (!is_bad(misses))
        reword(judge, causes[cause].misses, false, "low, yet it stalls");
    reword(judge, (const char *[]){"ipc", NULL}, false, "held back");
    cite(judge, misses);
    if (is_bad(stalls))
        cite(judge, stalls);
    else
        cite_loss(judge, cause);
    cite(judge, reliable_metric(judge, "ipc"));
    if (cause != CAUSE_BRANCHES)
        diagnosis = cause == CAUSE_MEMORY ? explain_memory(judge, misses) : explain_frontend(judge);
    if (cause == CAUSE_MEMORY)
        diagnosis.advice =
            text_of(judge, "%s With a recording, `perch-host layout` names the structures.",
                    diagnosis.advice);
    for (enum stall_cause other = 0; other < CAUSE_COUNT; other++) {
        if (other != cause && judge->account.losses[other].share >= NOTABLE_SHARE)
            cite_loss(judge, other);
    }
    conclude(judge, causes[cause].bound,
             text_of(judge, "%s by %s.", is_certain ? "Bound" : "Probably bound", diagnosis.cause),
             diagnosis.advice,
             record_metric(judge, is_bad(misses) || !is_bad(stalls) ? misses : stalls));
}

/* Computation is what remains when the others have been ruled out. */
static void conclude_computation(const struct judge *judge)
{
    static const char *const doubts[CAUSE_COUNT] = {"cache misses were not counted",
                                                    "mispredicted branches were not counted",
                                                    "instruction misses were not counted"};
    const struct cycle_account *account = &judge->account;
    bool is_slow = is_bad(reliable_metric(judge, "ipc"));
    const char *doubt = NULL;

    cite(judge, reliable_metric(judge, "ipc"));
    for (enum stall_cause cause = 0; cause < CAUSE_COUNT; cause++) {
        const struct cycle_loss *loss = &account->losses[cause];

        reword(judge, causes[cause].misses, true,
               loss->share < DOUBTFUL_SHARE ? "high but cheap" : "high but not the limit");
        if (loss->is_known && (cause == CAUSE_MEMORY || loss->share >= NOTABLE_SHARE))
            cite_loss(judge, cause);
        if (!doubt && !loss->is_known && account->unassigned > DOUBTFUL_SHARE)
            doubt = doubts[cause];
        else if (!doubt && loss->is_known && !loss->is_measured && loss->most > DOUBTFUL_SHARE)
            doubt = "misses may cost it time too";
    }
    reword(judge, (const char *[]){"access_per_instruction", NULL}, true, "heavy but cached");
    conclude(judge, "computation",
             doubt     ? text_of(judge, "Probably bound by computation; %s.", doubt)
             : is_slow ? "Bound by computation: its instructions are slow ones."
                       : "Bound by computation.",
             is_slow
                 ? "Look for divisions, long chains of dependent results, atomics, barriers and "
                   "uncached memory."
                 : "Execute fewer instructions: a better algorithm, SIMD, or the compiler's -O3 "
                   "and -mcpu. Or spread the work over more cores.",
             "record -g");
}

static void conclude_unknown(const struct judge *judge)
{
    const struct verdict_context *context = judge->context;

    cite(judge, reliable_metric(judge, "cpus_utilized"));
    cite(judge, reliable_metric(judge, "ipc"));
    for (enum stall_cause cause = 0; cause < CAUSE_COUNT; cause++)
        cite(judge,
             first_bad(judge, causes[cause].stalls) ?: first_bad(judge, causes[cause].misses));
    if (!context->has_pmu)
        conclude(judge, "unknown", "Too little evidence: without a PMU, only time can be measured.",
                 NULL, "record -g");
    else if (!context->is_default)
        conclude(judge, "unknown", "Too little evidence: these events do not show what limits it.",
                 NULL, "stat");
    else if (judge->account.losses[CAUSE_MEMORY].is_known)
        conclude(judge, "unknown", "Too little evidence: no one cause stands out.", NULL,
                 "stat -ddd --no-multiplex");
    else
        conclude(judge, "unknown", "Too little evidence: cache misses could not be counted.", NULL,
                 "record -g");
}

static void judge_cycles(struct judge *judge)
{
    const struct result_cluster *cluster = stat_result_busiest_cluster(judge->result);
    AUTO_FREE_WITH(core_free) struct core core = {0};

    core_load(&core, cluster ? cluster->core : "");
    cycle_account_compute(&judge->account, &core, &judge->result->total);
    if (judge->account.is_inconclusive)
        conclude_unknown(judge);
    else if (judge->account.worst == CAUSE_COUNT)
        conclude_computation(judge);
    else
        conclude_stalled(judge);
}

void verdict_decide(struct stat_result *result, const struct verdict_context *context)
{
    struct judge judge = {.result = result, .context = context};
    double busy_s = result->elapsed.value * fmin(cpus_kept_busy(&judge), 1);

    /* Counts from elsewhere may come without the elapsed time. */
    if (isnan(busy_s))
        busy_s = event_count(&judge, "task-clock") / 1000;
    vec_free(&result->verdict.evidence);
    result->verdict = (struct verdict){0};

    /* A very short run seems to wait only because it is starting up. */
    double elapsed_s =
        isnan(result->elapsed.value) ? busy_s / cpus_kept_busy(&judge) : result->elapsed.value;

    if (!(elapsed_s < 4 * SHORTEST_RUN_S) && judge_waiting(&judge))
        return;
    if (busy_s < SHORTEST_RUN_S)
        conclude_too_short(&judge, busy_s);
    else if (!judge_kernel(&judge, busy_s))
        judge_cycles(&judge);
}
