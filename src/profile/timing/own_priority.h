/*
 * Infers a thread's base priority. Tracepoints give only the effective one, which priority
 * inheritance raises while a more urgent thread waits for the thread's lock.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct priority_streak {
    int16_t priority;
    uint64_t count;
};

/* A zeroed one has seen nothing. */
struct own_priority {
    uint64_t count;
    int16_t most_urgent;
    int16_t before_boost;
    bool is_boosted;
    struct priority_streak current, longest;
};

/* Call it with the effective priority of each switch and wake-up. Lower is more urgent. */
void own_priority_see(struct own_priority *own, int16_t priority);

/* Call it for each sched:sched_pi_setprio event of the thread. */
void own_priority_inherit(struct own_priority *own, int16_t old, int16_t new);

/*
 * If the capture has sched_pi_setprio (`has_boosts`), returns the most urgent unboosted priority.
 * Otherwise guesses: a real-time priority seen most of the time, or else the last one seen.
 * PRIORITY_UNKNOWN if none was seen.
 */
int16_t own_priority_of(const struct own_priority *own, bool has_boosts);
