/*
 * Builds the --off-cpu and --wall profiles, whose weights are nanoseconds. A wait has the stack at
 * which the thread left the CPU, plus made-up leaves: why it waited, then who woke it.
 */
#pragma once

#include "profile/profile.h"

#define LABEL_BLOCKED "[blocked]"
#define LABEL_UNINTERRUPTIBLE "[uninterruptible]"
#define LABEL_RUNNABLE "[runnable]"
#define LABEL_PREEMPTED "[preempted]"
#define LABEL_OFF_CPU "[off CPU]" /* an old kernel does not say why */
#define LABEL_WAKER_START "[woken by "
#define LABEL_UNKNOWN_STACK "[unknown stack]"
#define LABEL_UNSAMPLED "[running, not sampled]" /* on a CPU after the thread's last sample */

/*
 * Call it instead of profile_read. Adds one series: the waits, plus on-CPU time if `is_wall`. Warns
 * of lost events. Fails with -ENODATA if the capture has no context switches, or if there is no
 * time to show even before filtering. The filter sees a stack before the reason for its wait and
 * its waker are added.
 */
int off_cpu_read(struct profile *profile, struct replay *replay, struct filter *filter,
                 bool is_wall, struct error *err);
