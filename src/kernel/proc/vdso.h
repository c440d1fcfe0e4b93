/* The kernel's vDSO, which has no file. 32-bit and 64-bit programs each have their own. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

/*
 * Appends the vDSO that the thread has mapped at `start`. If perch's own vDSO has the same length
 * and word size, that is copied instead. False if it cannot be read; `image` may then have grown.
 */
bool vdso_read(int tid, uint64_t start, uint64_t length, struct buffer *image);
