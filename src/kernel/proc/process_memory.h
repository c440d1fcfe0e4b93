/* Reads another process's memory without stopping it. This needs the permission to trace it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Returns how many bytes it read: fewer than `size` at a hole, and 0 on any failure. */
size_t process_memory_read(int tid, uint64_t address, void *bytes, size_t size);
