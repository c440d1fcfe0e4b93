/*
 * Identifies a core, as text that the `match` pattern of an event table is tested against.
 * `cpuinfo` points at one processor's first line in /proc/cpuinfo. Each *_core_identity appends the
 * identity, or returns false if the text is from a different architecture.
 */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

/* From the MIDR: implementer, part and revision, as in "41-d03-r0p4". For ARMv7 and ARMv8 alike. */
bool arm_core_identity(const char *cpuinfo, struct buffer *identity);

/* From CPUID: vendor, then family and model in hexadecimal, as in "GenuineIntel-6-55". */
bool x86_core_identity(const char *cpuinfo, struct buffer *identity);

/* Points at the value in the first line with this name, or is NULL. A newline ends the value. */
const char *cpuinfo_field(const char *cpuinfo, const char *name);
