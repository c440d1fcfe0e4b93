/* Turns a function, as the user names it, into a kprobe or uprobe, and lists existing probes. */
#pragma once

#include "kernel/tracing/probes.h"

/*
 * Creates the probe that `text` gives, [NAME=]FUNCTION[+OFFSET][%return] [ARGUMENT...], in the file
 * `path`, or in the kernel if `path` is NULL. Fills `probe`, with strings in `arena`. Pass it
 * zeroed, or with `is_return` set to force a return probe.
 *
 * A `group` makes the probe temporary, and a name that is in use then gets a number. This opens the
 * group, and the caller closes it. With NULL, the probe stays, in "probe" or "probe_BINARY".
 */
int probe_point_add(struct probe_group *group, const char *path, const char *text,
                    struct arena *arena, struct probe *probe, struct error *err);

/* Appends each existing probe once, leaving out the further exits of a return probe. */
int probe_point_list(struct arena *arena, probe_vec *probes, struct error *err);

/* The probe's arguments as the user gave them, without those that perch added. */
const char *probe_point_arguments(const struct probe *probe, struct arena *arena);

/* The function at a uprobe's place, or NULL if the file does not tell. */
const char *probe_point_function(const struct probe *probe, struct arena *arena);

/* Appends the demangled names of the functions that the file defines. A name may repeat. */
int probe_point_functions(const char *path, struct arena *arena, string_vec *names,
                          struct error *err);
