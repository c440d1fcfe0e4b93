/* Identifies a core, as text that the `match` pattern of a file in cores/ is tested against. */
#pragma once

#include "base/arena.h"

/*
 * `cpuinfo` points at one processor's first line in /proc/cpuinfo. For ARM the result is the MIDR's
 * implementer, part and revision, as in "41-d03-r0p4". For x86 it is the vendor, then the family
 * and model in hexadecimal, as in "GenuineIntel-6-55". It is "" if the text gives neither.
 */
const char *core_identity(const char *cpuinfo, struct arena *arena);

/*
 * Finds the first line of `cpuinfo` that has this name, and returns a pointer to its value, which
 * ends at a newline. Returns NULL if there is no such line.
 */
const char *cpuinfo_field(const char *cpuinfo, const char *name);
