/* The memory through which the kernel hands over an event's records. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A zeroed one is not mapped. One thread reads it. */
struct ring {
    struct perf_event_mmap_page *control;
    const uint8_t *data;
    size_t size; /* of the data: a power of two */

    /* Native words, which any CPU loads whole. The kernel looks at no more bits than `size` has. */
    unsigned long head;
    unsigned long tail;
};

size_t ring_page_size(void);

/* Returns 0 or -errno: -EPERM past the allowance of locked memory. */
int ring_map(struct ring *ring, int event_fd, size_t size);
void ring_unmap(struct ring *ring);

/* Makes visible what the kernel has written since the last call. */
void ring_refresh(struct ring *ring);

/* The header of the oldest visible record. False if there is none. */
bool ring_peek(struct ring *ring, struct perf_event_header *header);

/* These read within that record. For a word, `offset` is a multiple of 8. */
uint64_t ring_word(const struct ring *ring, size_t offset);
void ring_copy(const struct ring *ring, size_t offset, size_t size, void *out);

/* Starts to load visible bytes, which may lie past that record. */
void ring_prefetch(const struct ring *ring, size_t offset, size_t size);

/* Gives the record's room back to the kernel. */
void ring_consume(struct ring *ring, size_t size);
