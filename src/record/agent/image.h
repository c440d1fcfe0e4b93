/* The agent's code, which perch carries in its own file. */
#pragma once

#include "arch/arch.h"
#include "arch/instruction.h"

/* Static bytes. `arch` is arch_native() or its `compat`. Empty if this perch lacks that agent. */
struct code agent_image(const struct arch_ops *arch);
