/* Unwinds a thread that was not stopped, for which /proc gives only SP and PC. */
#pragma once

#include "unwind/walk.h"

/*
 * Scans the stack for a caller, if the rule needs an unknown frame pointer or link register.
 * Without the link register, the direct caller is skipped. On false, `walk` is unchanged.
 */
bool missing_register_guess(struct walk *walk);
