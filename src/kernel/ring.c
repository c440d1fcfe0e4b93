#include "kernel/ring.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "base/memory.h"

int ring_map(struct ring *ring, int event_fd, size_t size)
{
    size_t page_size = SYSTEM_PAGE_SIZE;

    /* Writable, so that the kernel respects our tail and never overwrites unread records. */
    uint8_t *start = mmap(NULL, page_size + size, PROT_READ | PROT_WRITE, MAP_SHARED, event_fd, 0);

    if (start == MAP_FAILED)
        return -errno;
    *ring = (struct ring){.control = (void *)start, .data = start + page_size, .size = size};
    return 0;
}

void ring_unmap(struct ring *ring)
{
    if (ring->control)
        munmap(ring->control, SYSTEM_PAGE_SIZE + ring->size);
    *ring = (struct ring){0};
}

void ring_refresh(struct ring *ring)
{
    /* Acquire: the records are read only after the head that covers them. */
    ring->head = __atomic_load_n((unsigned long *)&ring->control->data_head, __ATOMIC_ACQUIRE);
}

bool ring_peek(struct ring *ring, struct perf_event_header *header)
{
    if (ring->head == ring->tail)
        return false;
    *header = ring_header(ring);
    return header->size >= sizeof(*header) && header->size <= ring->head - ring->tail;
}

struct perf_event_header ring_header(const struct ring *ring)
{
    struct perf_event_header header;
    uint64_t word = ring_word(ring, 0);

    __builtin_memcpy(&header, &word, sizeof(header));
    return header;
}

const void *ring_in_one_piece(const struct ring *ring, size_t size)
{
    size_t start = ring->tail & (ring->size - 1);

    return size <= ring->size - start ? ring->data + start : NULL;
}

uint64_t ring_word(const struct ring *ring, size_t offset)
{
    uint64_t word;

    __builtin_memcpy(&word, ring->data + ((ring->tail + offset) & (ring->size - 1)), sizeof(word));
    return word;
}

void ring_copy(const struct ring *ring, size_t offset, size_t size, void *out)
{
    size_t start = (ring->tail + offset) & (ring->size - 1);
    size_t before_wrap = MIN(size, ring->size - start);

    memcpy(out, ring->data + start, before_wrap);
    if (before_wrap < size)
        memcpy((uint8_t *)out + before_wrap, ring->data, size - before_wrap);
}

void ring_prefetch(const struct ring *ring, size_t offset, size_t size)
{
    if (offset + size > ring->head - ring->tail)
        return;
    for (size_t end = offset + size; offset < end; offset += CACHE_LINE_SIZE)
        __builtin_prefetch(ring->data + ((ring->tail + offset) & (ring->size - 1)));
}

void ring_consume(struct ring *ring, size_t size)
{
    ring->tail += size;

    /* Release: the kernel may reuse the bytes only after we have read them. */
    __atomic_store_n((unsigned long *)&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}
