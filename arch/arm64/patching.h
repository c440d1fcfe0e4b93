/* The A64 encodings of landing pads and of B, for writing stubs. */
#pragma once

#include "arch/patching.h"

#define BTI_MASK 0xffffff3f
#define BTI 0xd503241f
#define PACIASP 0xd503233f
#define PACIBSP 0xd503237f

static inline uint32_t arm64_branch(uint64_t from, uint64_t to)
{
    return 0x14000000 | bit_field((uint32_t)(to - from), 2, 26);
}
