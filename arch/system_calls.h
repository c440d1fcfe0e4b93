/* The names of system calls and errors, as the kernel's headers gave them to the build. */
#pragma once

#include "arch/arch.h"

/*
 * Returns NULL for an unknown number. Set `is_compat` for a 32-bit program under a 64-bit kernel.
 * Call it only from the main thread.
 */
const char *system_call_name(const struct arch_ops *kernel, bool is_compat, uint32_t number);

/*
 * Returns the name of an errno value, such as "ENOENT" for 2, or NULL if it is unknown. The values
 * are the same on all of perch's architectures. Call it only from the main thread.
 */
const char *system_error_name(uint32_t code);
