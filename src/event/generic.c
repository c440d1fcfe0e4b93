#include "event/generic.h"

#include <linux/perf_event.h>
#include <strings.h>

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name, NULL
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name

static const struct generic_event named[] = {
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES)},
    {"instructions", NULL, HARDWARE(INSTRUCTIONS)},
    {"cache-references", NULL, HARDWARE(CACHE_REFERENCES)},
    {"cache-misses", NULL, HARDWARE(CACHE_MISSES)},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"branch-misses", NULL, HARDWARE(BRANCH_MISSES)},
    {"bus-cycles", NULL, HARDWARE(BUS_CYCLES)},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND)},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND)},
    {"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES)},
    {"task-clock", NULL, SOFTWARE(TASK_CLOCK), "time that the tasks spent on a CPU"},
    {"cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "time by each CPU's timer"},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "times that a task left its CPU"},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "moves to another CPU"},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS), "page faults of all kinds"},
    {"minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "page faults served from memory"},
    {"major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "page faults that waited for storage"},
    {"alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS), "unaligned accesses that trapped"},
    {"emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS), "instructions that the kernel emulated"},
    {"cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES), "switches to a task of another cgroup"},
    {"dummy", NULL, SOFTWARE(DUMMY), "counts nothing"},
};

/* Each in the kernel's order. The first spelling is the usual one. */
static const char *const caches[] = {
    "L1-dcache l1-d l1d L1-data",
    "L1-icache l1-i l1i L1-instruction",
    "LLC",
    "dTLB d-tlb Data-TLB",
    "iTLB i-tlb Instruction-TLB",
    "branch bpu btb bpc",
    "node",
};
static const char *const operations[] = {"load loads read", "store stores write",
                                         "prefetch prefetches"};
static const char *const results[] = {"refs ops access", "misses miss"};

/* Steps over one of the spellings and the hyphen after it, and returns its row; or `otherwise`. */
static int take_word(const char **text, const char *const *rows, size_t count, int otherwise)
{
    for (size_t row = 0; row < count; row++) {
        for (const char *word = rows[row]; *word; word += strspn(word, " ")) {
            size_t length = strcspn(word, " ");

            if (strncasecmp(*text, word, length) == 0 && strchr("-", (*text)[length])) {
                *text += length + ((*text)[length] && (*text)[length + 1]);
                return (int)row;
            }
            word += length;
        }
    }
    return otherwise;
}

static const char *cache_name(size_t cache, size_t operation, bool misses, struct arena *arena)
{
    const char *plural = operation == PERF_COUNT_HW_CACHE_OP_PREFETCH ? "es" : "s";

    return arena_format(arena, "%.*s-%.*s%s", (int)strcspn(caches[cache], " "), caches[cache],
                        (int)strcspn(operations[operation], " "), operations[operation],
                        misses ? "-misses" : plural);
}

bool generic_event_find(const char *name, struct arena *arena, struct generic_event *event)
{
    const struct generic_event *known = array_find(
        row, named,
        strcasecmp(name, row->name) == 0 || (row->alias && strcasecmp(name, row->alias) == 0));

    if (known) {
        *event = *known;
        return true;
    }

    int cache = take_word(&name, caches, COUNT_OF(caches), -1);
    int operation = take_word(&name, operations, COUNT_OF(operations), 0);
    int result = take_word(&name, results, COUNT_OF(results), 0);

    if (cache < 0 || *name)
        return false;
    *event = (struct generic_event){
        .name = cache_name((size_t)cache, (size_t)operation, result, arena),
        .type = PERF_TYPE_HW_CACHE,
        .config = (uint32_t)(cache | operation << 8 | result << 16),
    };
    return true;
}

void generic_event_names(uint32_t type, struct arena *arena, string_vec *names)
{
    for (size_t i = 0; i < COUNT_OF(named); i++) {
        if (named[i].type == type)
            vec_push(names, named[i].name);
    }
    for (size_t cache = 0; type == PERF_TYPE_HW_CACHE && cache < COUNT_OF(caches); cache++) {
        for (size_t i = 0; i < 2 * COUNT_OF(operations); i++)
            vec_push(names, cache_name(cache, i / 2, i % 2, arena));
    }
}
