#include "symbols/kernel_oracle.h"

#include <sys/mman.h>
#include <unistd.h>

#include "arch/arch.h"
#include "base/io/file.h"
#include "kernel/tracing/bpf.h"
#include "symbols/kallsyms.h"
#include "symbols/running_kernel.h"

enum {
    ANSWER,
    FORMAT,
    PROGRAM,
};

enum {
    ANSWER_SIZE = 1024
};

/* bpf_snprintf(answer, ANSWER_SIZE, "%pS", &address, 8), which gives NAME+0xOFFSET/0xSIZE [MOD]. */
static const struct bpf_insn code[] = {
    BPF_LOAD(BPF_DW, 1, 1, 0),     BPF_STORE(BPF_DW, 10, -8, 1),
    BPF_MAP_VALUE(1, ANSWER),      BPF_BY_NUMBER(BPF_MOV, 2, ANSWER_SIZE),
    BPF_MAP_VALUE(3, FORMAT),      BPF_BY_REGISTER(BPF_MOV, 4, 10),
    BPF_BY_NUMBER(BPF_ADD, 4, -8), BPF_BY_NUMBER(BPF_MOV, 5, sizeof(uint64_t)),
    BPF_HELPER(snprintf),          BPF_RETURN(0),
};

static void close_descriptors(const struct kernel_oracle *oracle)
{
    for (size_t i = 0; i < COUNT_OF(oracle->descriptors); i++)
        close(oracle->descriptors[i]);
}

bool kernel_oracle_open(struct kernel_oracle *oracle)
{
    int *descriptors = oracle->descriptors;
    uint32_t format;

    if (!arch_running_kernel()->uses_bpf)
        return false;
    memcpy(&format, "%pS", sizeof(format));
    descriptors[ANSWER] = bpf_map_create(BPF_MAP_TYPE_ARRAY, ANSWER_SIZE, 1, BPF_F_MMAPABLE);
    descriptors[FORMAT] = bpf_map_create(BPF_MAP_TYPE_ARRAY, sizeof(format), 1, BPF_F_RDONLY_PROG);
    descriptors[PROGRAM] =
        bpf_map_set(descriptors[FORMAT], 0, format) && bpf_map_freeze(descriptors[FORMAT])
            ? bpf_program_load(BPF_PROG_TYPE_RAW_TRACEPOINT, code, COUNT_OF(code), descriptors)
            : -1;

    char *answer = descriptors[PROGRAM] < 0
                       ? MAP_FAILED
                       : mmap(NULL, ANSWER_SIZE, PROT_READ, MAP_SHARED, descriptors[ANSWER], 0);

    if (answer == MAP_FAILED)
        close_descriptors(oracle);
    return (oracle->answer = answer == MAP_FAILED ? NULL : answer);
}

/*
 * The kernel gives only an address's first name, so look for another in kallsyms. That list is in
 * address order, and boundaries come early in it.
 */
static const char *function_at_boundary(struct kernel_oracle *oracle,
                                        const struct carried_symbol *boundary)
{
    struct map_entry *known = map_put(&oracle->boundaries, boundary->start);
    AUTO_FCLOSE FILE *in = known->pointer ? NULL : fopen(KALLSYMS_PATH, "re");
    struct kallsyms_line line;
    char text[ANSWER_SIZE];

    while (in && !known->pointer && fgets(text, sizeof(text), in) &&
           kallsyms_parse_line(text, &line) && line.address <= boundary->start) {
        if (line.address == boundary->start && !kallsyms_is_boundary(line.name))
            known->pointer = arena_string(&oracle->names, line.name);
    }
    return known->pointer = known->pointer ?: (char *)boundary->name;
}

bool kernel_oracle_find(struct kernel_oracle *oracle, uint64_t address, const char *module,
                        struct carried_symbol *symbol)
{
    char *rest = bpf_program_run(oracle->descriptors[PROGRAM], address)
                     ? strstr(oracle->answer, "+0x")
                     : NULL;

    if (!rest)
        return false;
    symbol->name = arena_copy(&oracle->names, oracle->answer, (size_t)(rest - oracle->answer));
    symbol->start = address - strtoull(rest + 1, &rest, 16);
    symbol->size = *rest ? strtoull(rest + 1, &rest, 16) : 0;
    if (kallsyms_is_boundary(symbol->name))
        symbol->name = function_at_boundary(oracle, symbol);
    return address - symbol->start < symbol->size &&
           (!module || (*rest && kernel_module_names_equal(rest + 1, module)));
}

void kernel_oracle_close(struct kernel_oracle *oracle)
{
    if (!oracle->answer)
        return;
    munmap(oracle->answer, ANSWER_SIZE);
    close_descriptors(oracle);
    arena_free(&oracle->names);
    map_free(&oracle->boundaries);
    oracle->answer = NULL;
}
