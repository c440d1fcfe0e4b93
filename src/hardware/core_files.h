/* Finds the cores' compiled-in files without parsing them. hardware/core.h loads them. */
#pragma once

#include "base/arena.h"
#include "base/io/embedded.h"
#include "base/vec.h"

#define GENERIC_CORE "generic"

/* The file's name, without its folder or ending. */
const char *ini_file_id(const struct embedded_file *file, struct arena *arena);

/* The core file or event table with this id, as a `like` key names it. NULL if there is none. */
const struct embedded_file *core_file_by_id(const char *id);

/* A core's own file, by any name that core_load() takes; or NULL. */
const struct embedded_file *core_file_by_name(const char *typed);

/*
 * Returns the id of the core that matches `identity`, which comes from core_identity, and
 * `pmu_name`, which may be "". Returns GENERIC_CORE if no core's file matches.
 */
const char *core_identify(const char *identity, const char *pmu_name, struct arena *arena);

/* Appends the id of every real core, leaving out generic fallbacks and shared base files. */
void core_list_ids(struct arena *arena, string_vec *ids);

/* Appends the event names of every kind of core, with repeats, without loading any. */
void core_list_event_names(struct arena *arena, string_vec *names);
