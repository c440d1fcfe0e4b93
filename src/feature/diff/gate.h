/* A gate is a --fail-if condition of `diff`, such as l2_mpki>+10%. It trips if that holds. */
#pragma once

#include "base/condition.h"
#include "base/text.h"
#include "base/vec.h"
#include "feature/diff/change.h"

/*
 * What a gate's amount is compared with. A percentage means a relative change, except that one
 * without a sign means the new value if the figure is itself a percentage. A plain number means a
 * difference if it has a sign, and the new value if it has none.
 */
enum gate_quantity {
    GATE_RELATIVE_CHANGE, /* l2_mpki>+10%, l2_mpki>10% or l2_hit_rate<-10% */
    GATE_DIFFERENCE,      /* ipc<-0.1 */
    GATE_NEW_VALUE        /* l2_mpki>20 or l2_hit_rate<90% */
};

/* From best to worst. The last two trip the gate: `diff` prints FAIL and exits with 1. */
enum gate_outcome {
    GATE_UNMATCHED,
    GATE_PASSED,
    GATE_EXCUSED,    /* the condition holds, but the change is within noise */
    GATE_UNMEASURED, /* a value is missing, or the gate would pass on a doubtful one */
    GATE_FAILED
};

struct gate {
    struct condition condition;
    double amount; /* the condition's limit; 0.1 for 10% */
    struct suggestion suggestion;

    /*
     * Several changes may match the gate's name. These fields describe the one with the worst
     * outcome. A name that differs in letter case counts only if none matches exactly.
     */
    enum gate_outcome outcome;
    enum gate_quantity quantity;
    const struct change *change; /* NULL while none has matched */
    double value;                /* of `quantity`; NAN for GATE_UNMEASURED */
    const char *reason;          /* for GATE_UNMEASURED */
};

/* Set `excuses_noise`, and zero the rest. Noise never excuses a GATE_NEW_VALUE. */
struct gates {
    bool excuses_noise;
    VEC(struct gate) list;
    struct arena arena;
};

int gates_parse(struct gates *gates, const string_vec *texts, struct error *err);
void gates_free(struct gates *gates);

/* Tests the gates that name `change`. Call it for each change, which must outlive the gates. */
void gates_offer(struct gates *gates, const struct change *change);

/*
 * Call it after the last gates_offer. Returns a usage error if a gate matched no change, or if its
 * amount could mean two things, as in ipc<5% or l2_hit_rate<90. A tripped gate is not an error.
 */
int gates_check(const struct gates *gates, struct error *err);

static inline bool gate_has_failed(const struct gate *gate)
{
    return gate->outcome >= GATE_UNMEASURED;
}

bool gates_have_failed(const struct gates *gates);
