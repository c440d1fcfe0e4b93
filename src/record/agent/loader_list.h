/*
 * Follows the list of modules that a dynamic loader keeps for debuggers. It tells how much of
 * /proc/PID/maps a dlopen has changed: a new library usually lies below all others, and so at the
 * start of that file.
 */
#pragma once

#include "record/agent/agent.h"

#define ANY_MODULE UINT64_MAX

/* Set `dynamic`, and zero the rest. */
struct loader_list {
    uint64_t dynamic; /* the address of the program's dynamic section, or 0 */
    uint64_t last;    /* the last struct link_map that was read, or 0 */
    uint32_t state;   /* r_debug's r_state at the previous call */
};

/*
 * Call it at each _dl_debug_state. Returns an address in the highest new module, or 0 if none is
 * new. ANY_MODULE means that any module may have been loaded or unloaded, or is about to be.
 */
uint64_t loader_list_read(struct loader_list *list, const struct agent *agent);
