/* The events that the kernel names itself: software, generic hardware and generic cache events. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/vec.h"

struct generic_event {
    const char *name;  /* the usual spelling */
    const char *alias; /* or NULL */
    uint32_t type;
    uint32_t config;
    const char *meaning; /* only for a software event; otherwise NULL */
};

/* Sets *event from any of perf's spellings, in any letter case. False if the name is unknown. */
bool generic_event_find(const char *name, struct arena *arena, struct generic_event *event);

/* Appends the usual name of each generic event of one PERF_TYPE_*. */
void generic_event_names(uint32_t type, struct arena *arena, string_vec *names);
