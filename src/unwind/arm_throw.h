/* Unwinds through 32-bit ARM's C++ throw and cleanup routines, which lose their return address. */
#pragma once

#include "unwind/walk.h"

/* Moves from a RULE_THROW or RULE_END_CLEANUP frame to a guessed caller, perhaps skipping one. */
bool arm_throw_guess(struct walk *walk);
