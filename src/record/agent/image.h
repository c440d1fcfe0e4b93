/* The agent's code, which perch carries in its own file. */
#pragma once

#include "arch/arch.h"
#include "arch/instruction.h"

/*
 * Returns the agent's code for `arch`, which must be arch_native() or its `compat`. The bytes are
 * static. The size is 0 if this perch was built without that agent.
 */
struct code agent_image(const struct arch_ops *arch);
