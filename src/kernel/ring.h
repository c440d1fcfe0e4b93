/* The ring buffer through which the kernel delivers an event's records. */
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

    /* Byte positions, in native words so that loads are atomic on 32-bit CPUs. They may wrap. */
    unsigned long head;
    unsigned long tail;
};

/* `size` is a power of two, in bytes, of at least a page. -EPERM if too much memory is locked. */
int ring_map(struct ring *ring, int event_fd, size_t size);
void ring_unmap(struct ring *ring);

/* Makes the kernel's new records visible. Call it before ring_peek, which sees no later ones. */
void ring_refresh(struct ring *ring);

/* Sets `*header` from the oldest visible record. False if there is none, or its size is wrong. */
bool ring_peek(struct ring *ring, struct perf_event_header *header);

/* The oldest record's header, unchecked: the caller must know that a record is visible. */
struct perf_event_header ring_header(const struct ring *ring);

/*
 * Returns the oldest record, of `size` bytes, in place. It is valid until ring_consume. Returns
 * NULL if the record wraps around the end of the ring buffer: use ring_copy then.
 */
const void *ring_in_one_piece(const struct ring *ring, size_t size);

/* Both read at byte `offset` in the oldest record. For ring_word it must be a multiple of 8. */
uint64_t ring_word(const struct ring *ring, size_t offset);
void ring_copy(const struct ring *ring, size_t offset, size_t size, void *out);

/* Prefetches at `offset` from the oldest record, unless the bytes go past the visible records. */
void ring_prefetch(const struct ring *ring, size_t offset, size_t size);

/* Frees the oldest record, of `size` bytes, for the kernel to overwrite. */
void ring_consume(struct ring *ring, size_t size);
