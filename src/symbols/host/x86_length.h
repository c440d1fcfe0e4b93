/*
 * Capstone lacks the newest vector instructions. Without their lengths, the code after them would
 * be decoded from the wrong byte.
 */
#pragma once

#include "base/cursor.h"

/* The size of the VEX or EVEX instruction that `code` starts with, or 0 if there is none. */
size_t x86_vector_length(struct cursor code);
