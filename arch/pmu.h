/*
 * A core's identity: the text that `match` in the cores' files is a pattern for. Each function
 * reads /proc/cpuinfo from one processor's first line on, and returns false if it is not its kind.
 */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

/* From the MIDR: implementer, part and revision, as in "41-d03-r0p4". For ARMv7 and ARMv8 alike. */
bool arm_core_identity(const char *cpuinfo, struct buffer *identity);

/* From CPUID: vendor, then family and model in hexadecimal, as in "GenuineIntel-6-55". */
bool x86_core_identity(const char *cpuinfo, struct buffer *identity);

/* The value of the next line that has this name, running to the line's end; or NULL. */
const char *cpuinfo_field(const char *cpuinfo, const char *name);
