/*
 * The events and metrics of one kind of core, loaded from arch/NAME/cores/ and arch/NAME/events/.
 * Nothing here looks at the local system, so it also serves a capture from another board.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/vec.h"
#include "hardware/metric.h"

struct core_event {
    const char *name;
    const char *other_name; /* as Arm, perf or an older manual has it, or NULL */
    const char *meaning;
    uint64_t code;      /* the event number, for attr.config */
    bool by_kernel;     /* a generic event, which the kernel maps: `code` is unused */
    const char *absent; /* why the core lacks it, or NULL */
    bool is_doubtful;   /* it may be missing, so a count of zero proves nothing */
    uint32_t name_hash, other_hash;
};

/* A name such as cache-misses, which means the first of its choices that the core has. */
struct core_alias {
    const char *name;
    string_vec choices;
    uint32_t name_hash;
};

struct core {
    const char *id;           /* its file's name: "cortex-a53" */
    const char *name;         /* "Cortex-A53" */
    const char *lacking;      /* the `absent` reason for events that the core's file rules out */
    bool is_known;            /* perch has a list of the events of this very core */
    bool is_arm;              /* codes are Arm's event numbers, and no event is `by_kernel` */
    double slots;             /* operations that it can issue in a cycle, or 0 */
    double width;             /* instructions that it can sustain in a cycle, or 0 */
    double mispredict_cycles; /* roughly what a mispredicted branch costs, or 0 */
    bool is_in_order;
    VEC(struct core_event) events;
    VEC(struct core_alias) aliases;
    VEC(struct metric) metrics;
    struct arena arena;
};

/*
 * Loads a core by id, name or short form (a53, "Cortex A53", n1), in any letter case. For an
 * unknown name it loads the generic core and returns false. Call core_free either way.
 */
bool core_load(struct core *core, const char *name);
void core_free(struct core *core);

/* Finds an event, even an absent one, by name or alias in any letter case. NULL if unknown. */
const struct core_event *core_find_event(const struct core *core, const char *name);

/* Finds an event, even an absent one, by its number. NULL if unknown. */
const struct core_event *core_find_code(const struct core *core, uint64_t code);

/*
 * Finds an event as -e or a capture spells it, such as cycles:u, r17 or armv8_pmuv3/event=0x17/.
 * Returns NULL if it is unknown.
 */
const struct core_event *core_find_spelling(const struct core *core, const char *spelling);

struct metric *core_find_metric(const struct core *core, const char *name);

/*
 * Returns the metric's note for this core, or NULL. If `note_without` is "EVENT: NOTE", and the
 * core has l2d_cache but lacks EVENT, the result is that NOTE. Otherwise it is the metric's `note`.
 */
const char *core_metric_note(const struct core *core, const struct metric *metric);
