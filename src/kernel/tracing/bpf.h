/* The little of eBPF that perch needs: maps, the ring buffer, and programs written out by hand. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* clang-format off */
/* Instructions. `operation` is such as BPF_ADD, `test` such as BPF_JEQ, `size` such as BPF_W. */
#define BPF_BY_NUMBER(operation, to, number) {BPF_ALU64 | (operation) | BPF_K, to, 0, 0, number}
#define BPF_BY_REGISTER(operation, to, from) {BPF_ALU64 | (operation) | BPF_X, to, from, 0, 0}
#define BPF_LOAD(size, to, base, offset) {BPF_LDX | BPF_MEM | (size), to, base, offset, 0}
#define BPF_STORE(size, base, offset, from) {BPF_STX | BPF_MEM | (size), base, from, offset, 0}
#define BPF_ADD_ATOMICALLY(size, base, offset, from) \
    {BPF_STX | BPF_XADD | (size), base, from, offset, 0}
#define BPF_HELPER(name) {BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_##name}
#define BPF_RETURN(number) BPF_BY_NUMBER(BPF_MOV, 0, number), {BPF_JMP | BPF_EXIT, 0, 0, 0, 0}

/* A jump goes forward, to the next label of that number, which must exist and not be 0. */
#define BPF_JUMP_IF(test, left, number, label) {BPF_JMP | (test) | BPF_K, left, 0, label, number}
#define BPF_LABEL(label) {UINT8_MAX, 0, 0, label, 0}

/* These load a map, or the address of an array's first value. `index` is into `maps` below. */
#define BPF_MAP(to, index) {BPF_LD | BPF_IMM | BPF_DW, to, BPF_PSEUDO_MAP_FD, 0, index}, {0}
#define BPF_MAP_VALUE(to, index) \
    {BPF_LD | BPF_IMM | BPF_DW, to, BPF_PSEUDO_MAP_VALUE, 0, index}, {0}
/* clang-format on */

/*
 * These return a close-on-exec descriptor, or -1 with errno set. Keys have four bytes. A ring
 * buffer has a `value_size` of 0, and `count` is its size in bytes.
 */
int bpf_map_create(enum bpf_map_type type, uint32_t value_size, uint32_t count, uint32_t flags);
int bpf_program_load(enum bpf_prog_type type, const struct bpf_insn *code, size_t count,
                     const int *maps);
int bpf_attach_raw_tracepoint(int program, const char *name);

bool bpf_map_set(int map, uint32_t key, uint32_t value);
bool bpf_map_freeze(int map);

/* Runs a raw tracepoint's program here and now, with one argument. */
bool bpf_program_run(int program, uint64_t argument);

/* A reader of a BPF ring buffer. A zeroed one is unmapped. Unmap it even if mapping fails. */
struct bpf_ring {
    size_t *consumer;
    const size_t *producer;
    const uint8_t *data; /* mapped twice in a row, so no record wraps */
    size_t size, tail, head;
};

bool bpf_ring_map(struct bpf_ring *ring, int map, size_t size);
void bpf_ring_unmap(struct bpf_ring *ring);

/* Hands the consumed records back to the kernel, and makes new ones visible to bpf_ring_peek. */
void bpf_ring_refresh(struct bpf_ring *ring);

/* Returns the oldest visible record, or NULL. Sets `*size`: pass that to bpf_ring_consume. */
static inline const void *bpf_ring_peek(const struct bpf_ring *ring, uint32_t *size)
{
    const uint8_t *header = ring->data + (ring->tail & (ring->size - 1));

    if (ring->tail == ring->head)
        return NULL;
    *size = __atomic_load_n((const uint32_t *)header, __ATOMIC_ACQUIRE);
    return *size & BPF_RINGBUF_BUSY_BIT ? NULL : header + BPF_RINGBUF_HDR_SZ;
}

static inline void bpf_ring_consume(struct bpf_ring *ring, uint32_t size)
{
    ring->tail += (size + BPF_RINGBUF_HDR_SZ + 7) & ~7U;
}
