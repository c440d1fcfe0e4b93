/*
 * Shrinks a group when another user of the PMU arrives and leaves too few counters for it.
 *
 * The kernel never schedules such a group, and it blocks the groups behind it. Reopening it would
 * lose the measured program's children, which have inherited it. But a disabled member takes no
 * counter, in the children too. So the group disables ("sheds") members until it runs, rotates its
 * metrics through those that are left, and later tries to grow again.
 */
#pragma once

#include "count/counters/counters.h"

/*
 * Shrinks or regrows each unpinned group, judging by the last counters_read. Returns true if the
 * next read should come soon.
 */
bool counters_shed(struct counters *counters);
