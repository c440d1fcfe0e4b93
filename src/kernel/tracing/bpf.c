#include "kernel/tracing/bpf.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"

/* The kernel wants the unused end of the union zeroed, which an initialiser does not promise. */
static union bpf_attr *cleared(union bpf_attr *attr)
{
    return memset(attr, 0, sizeof(*attr));
}

static int bpf(enum bpf_cmd command, union bpf_attr *attr)
{
    return (int)syscall(SYS_bpf, command, attr, sizeof(*attr));
}

int bpf_map_create(enum bpf_map_type type, uint32_t value_size, uint32_t count, uint32_t flags)
{
    union bpf_attr attr;

    cleared(&attr)->map_type = type;
    attr.key_size = value_size ? sizeof(uint32_t) : 0;
    attr.value_size = value_size;
    attr.max_entries = count;
    attr.map_flags = flags;
    return bpf(BPF_MAP_CREATE, &attr);
}

bool bpf_map_set(int map, uint32_t key, uint32_t value)
{
    union bpf_attr attr;

    cleared(&attr)->map_fd = (uint32_t)map;
    attr.key = (uintptr_t)&key;
    attr.value = (uintptr_t)&value;
    return bpf(BPF_MAP_UPDATE_ELEM, &attr) == 0;
}

bool bpf_map_freeze(int map)
{
    union bpf_attr attr;

    cleared(&attr)->map_fd = (uint32_t)map;
    return bpf(BPF_MAP_FREEZE, &attr) == 0;
}

bool bpf_program_run(int program, uint64_t argument)
{
    union bpf_attr attr;

    cleared(&attr)->test.prog_fd = (uint32_t)program;
    attr.test.ctx_in = (uintptr_t)&argument;
    attr.test.ctx_size_in = sizeof(argument);
    return bpf(BPF_PROG_TEST_RUN, &attr) == 0;
}

static bool is_label(const struct bpf_insn *instruction)
{
    return instruction->code == UINT8_MAX;
}

static int16_t distance_to_label(const struct bpf_insn *jump)
{
    int16_t distance = 0;

    for (const struct bpf_insn *next = jump + 1; !is_label(next) || next->off != jump->off; next++)
        distance += !is_label(next);
    return distance;
}

int bpf_program_load(enum bpf_prog_type type, const struct bpf_insn *code, size_t count,
                     const int *maps)
{
    AUTO_FREE struct bpf_insn *linked = memory_alloc(count, sizeof(*linked));
    union bpf_attr attr;

    cleared(&attr)->prog_type = type;
    for (const struct bpf_insn *next = code; next < code + count; next++) {
        struct bpf_insn *copy = &linked[attr.insn_cnt];

        *copy = *next;
        attr.insn_cnt += !is_label(next);
        if (BPF_CLASS(next->code) == BPF_JMP && next->off)
            copy->off = distance_to_label(next);
        if (BPF_CLASS(next->code) == BPF_LD && next->src_reg)
            copy->imm = maps[next->imm];
    }
    attr.insns = (uintptr_t)linked;
    attr.license = (uintptr_t) "Dual MIT/GPL"; /* tracing's helpers need one that fits the GPL */
    return bpf(BPF_PROG_LOAD, &attr);
}

int bpf_attach_raw_tracepoint(int program, const char *name)
{
    union bpf_attr attr;

    cleared(&attr)->raw_tracepoint.name = (uintptr_t)name;
    attr.raw_tracepoint.prog_fd = (uint32_t)program;
    return bpf(BPF_RAW_TRACEPOINT_OPEN, &attr);
}

bool bpf_ring_map(struct bpf_ring *ring, int map, size_t size)
{
    const size_t page = SYSTEM_PAGE_SIZE;
    void *consumer = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, map, 0);
    const uint8_t *rest = mmap(NULL, page + 2 * size, PROT_READ, MAP_SHARED, map, (off_t)page);

    *ring = (struct bpf_ring){consumer, (const void *)rest, rest + page, .size = size};
    return consumer != MAP_FAILED && rest != MAP_FAILED;
}

void bpf_ring_unmap(struct bpf_ring *ring)
{
    if (!ring->size)
        return;
    munmap(ring->consumer, SYSTEM_PAGE_SIZE);
    munmap((void *)ring->producer, SYSTEM_PAGE_SIZE + 2 * ring->size);
    ring->size = 0;
}

void bpf_ring_refresh(struct bpf_ring *ring)
{
    __atomic_store_n(ring->consumer, ring->tail, __ATOMIC_RELEASE);
    ring->head = __atomic_load_n(ring->producer, __ATOMIC_ACQUIRE);
}
