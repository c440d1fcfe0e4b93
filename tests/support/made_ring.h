/* A ring buffer in ordinary memory, which a test writes as the kernel would. */
#pragma once

#include "kernel/ring.h"

/* `size` is a power of two, in bytes. The head and the tail start at byte `position`. */
struct ring made_ring_create(size_t size, unsigned long position);
void made_ring_free(struct ring *ring);

/* Appends the bytes, or returns false if they do not fit. Another thread may be reading. */
bool made_ring_write(const struct ring *ring, const void *bytes, size_t size);
