/* How much more memory this process can take before the kernel has to kill something. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* In bytes: the lesser of the system's available memory and the room left in our cgroups. */
uint64_t memory_available(void);

/* Makes this process the OOM killer's first choice. A child that is forked later inherits that. */
void memory_volunteer_for_oom(void);

/* Whether this process's address space is limited, as by ulimit -v. */
bool memory_addresses_are_limited(void);
