/* Unwinds through 32-bit ARM's C++ throw and cleanup routines, which lose their return address. */
#pragma once

#include "unwind/walk.h"

/*
 * Moves the walk from a RULE_THROW or RULE_END_CLEANUP frame to a guessed caller, or returns false.
 * If the direct caller's address is lost, the walk moves to that caller's caller.
 */
bool arm_throw_guess(struct walk *walk);
