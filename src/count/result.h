/* The result of `perch stat`: measured here, or read from its JSON or from perf's output. */
#pragma once

#include "base/buffer.h"
#include "count/figure.h"
#include "hardware/board.h"

enum {
    STAT_RESULT_SCHEMA = 1, /* the version of the JSON */
    FIGURE_LIMIT = 4096     /* the most events, or metrics, in one set read from a file */
};

/* The start of the note that says how to get a PMU. */
#define NO_PMU_NOTE "The kernel has found no PMU, so only software events count. "

/* The clock of one cluster while it was measured. Each is 0 if it is not known. */
struct frequency {
    double lowest_mhz;
    double highest_mhz;
    double top_mhz;       /* the most that the cores can do */
    const char *governor; /* or NULL */
};

struct result_cluster {
    const char *name; /* its PMU's name; "PMU:CPUS" if that is shared or missing */
    const char *core; /* "Cortex-A53" */
    const char *cpus; /* "0-3" */
    size_t cpu_count;
    uint64_t caches[BOARD_CACHE_COUNT]; /* bytes; 0 if unknown or absent */
    struct frequency frequency;
};

enum part_kind {
    PART_CLUSTER,
    PART_CPU,
    PART_THREAD,
    PART_CORE,
    PART_KIND_COUNT
};

/* The figures of one cluster, CPU, thread or core, in the same order as the total's. */
struct result_part {
    enum part_kind kind;
    const char *name; /* the cluster's name, the CPU's number, COMM-TID, or a core as S0-D0-C0 */
    size_t cpu_count; /* only for PART_CORE */
    struct figures figures;
};

struct verdict {
    const char *bound; /* memory, branches, frontend, computation, kernel, waiting or unknown */
    const char *summary;
    string_vec evidence;
    const char *advice;  /* what usually helps; may be NULL */
    const char *command; /* what to run next; may be NULL */
};

/* Texts are "" rather than NULL, unless they say otherwise. A zeroed one may be freed. */
struct stat_result {
    const char *target; /* "./app 2000", "process 12 (app)" or "CPUs 0-3" */

    /*
     * The command, as shell words. With -p, -a and the like, it is not the target, and only decides
     * how long the counting lasts.
     */
    const char *command;

    int exit_status;

    const char *model;
    const char *kernel;
    size_t cpu_count;
    VEC(struct result_cluster) clusters;
    const char *throttling; /* the cause of CPU throttling, or NULL if none was seen */
    double celsius;         /* the hottest reading, or NAN */

    size_t runs; /* figures are means over these */

    /*
     * These three are in seconds. perch measures `user` and `system` only for a command that it
     * runs without -D.
     */
    struct figure elapsed;
    struct figure user;
    struct figure system;

    /*
     * The kernel's share of the CPU time, from 0 to 1, or 0 if it is unknown. It is set only when
     * `system` has no value.
     */
    double kernel_share;

    struct figures total;
    VEC(struct result_part) parts;

    string_vec notes;
    string_vec warnings;    /* the notes without which a count would be misread */
    struct verdict verdict; /* `summary` is NULL if there is none */
    struct arena arena;
};

/* The word for each kind of part, and the JSON keys of the parts and of the caches. */
extern const char *const result_part_words[PART_KIND_COUNT];
extern const char *const result_part_keys[PART_KIND_COUNT];
extern const char *const result_cache_keys[BOARD_CACHE_COUNT];

/* Makes an empty result: no runs, no board, and times without a value. */
void stat_result_init(struct stat_result *result);

void result_add_note(struct stat_result *result, const char *format, ...) PRINTF_LIKE(2);

/* Adds the text to both `notes` and `warnings`. */
void result_add_warning(struct stat_result *result, const char *format, ...) PRINTF_LIKE(2);

/* The cluster that a PART_CLUSTER stands for. NULL for other parts, or if none has its name. */
const struct result_cluster *stat_result_cluster_of(const struct stat_result *result,
                                                    const struct result_part *part);

/* The cluster that counted the most cycles, or else the first. NULL if there are no clusters. */
const struct result_cluster *stat_result_busiest_cluster(const struct stat_result *result);

/* Appends "4 x Cortex-A53 + 2 x Cortex-A72". */
void stat_result_describe_cores(const struct stat_result *result, struct buffer *text);

void stat_result_free(struct stat_result *result);
