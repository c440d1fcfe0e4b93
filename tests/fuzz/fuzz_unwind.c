/*
 * The unwinder, on any tables, code and stack. The input is a file offset to sample at, the words
 * of the registers, the words of the stack, then an ELF file. Words have 32 bits, and are so
 * likelier to be addresses.
 */
#include <sys/mman.h>

#include "arch/frames.h"
#include "capture/limits.h"
#include "unwind/unwinder.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    REGISTER_WORDS = 40,
    STACK_WORDS = 256,
    CODE_START = 0x10000,
    STACK_START = 0x800000,
    SAMPLED_ADDRESSES = 24,
};

static struct thread *map_file(struct machine *machine, struct cursor file)
{
    struct record record = {
        .type = PERF_RECORD_MMAP2,
        .misc = PERF_RECORD_MISC_USER,
        .pid = 1,
        .tid = 1,
        .mapping = {CODE_START, file.left, .path = "/fuzzed", .protection = PROT_EXEC},
    };
    struct error err;

    machine_apply(machine, &record, &err);
    buffer_put(&machine_module_of(machine, &record)->image, file.next, file.left);
    return machine_thread(machine, 1, 1);
}

static void check(struct call_stack stack)
{
    if (!stack.depth || stack.depth > LIMIT_STACK_DEPTH || stack.end >= STACK_END_COUNT)
        abort();
}

/* As the board does, and then as the workstation does with what the board kept. */
static void unwind_twice(struct unwinder *unwinder, struct thread *thread, struct record sample)
{
    struct buffer kept = {0};
    struct capture only_event = {0};
    struct error err;

    check(unwinder_reduce(unwinder, thread, &sample));
    record_encode(&sample, &kept);
    capture_add_event(&only_event, &sample.event->attr, sizeof(sample.event->attr));
    if (record_decode(&only_event, (const void *)kept.bytes, &sample, &err) != 0)
        abort();
    check(unwinder_unwind(unwinder, thread, &sample));
    capture_free(&only_event);
    buffer_free(&kept);
}

static void set_register(uint64_t *registers, const struct arch_ops *arch, unsigned number,
                         uint64_t value)
{
    unsigned index = arch->frames->sample_index ? arch->frames->sample_index[number] : number;

    registers[__builtin_popcountll(arch->sampled_registers & ((1ULL << index) - 1))] = value;
}

static void unwind_all(struct capture *capture, const struct arch_ops *arch, struct cursor words,
                       struct cursor file)
{
    struct perf_event_attr attr = {
        .sample_type = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = arch->sampled_registers,
    };
    struct machine machine = {.modules = &capture->modules};
    struct thread *thread = map_file(&machine, file);
    struct symbol_sources sources = {0};
    struct symbolizer *symbolizer;
    uint64_t first = CODE_START + cursor_u32(&words), registers[REGISTER_WORDS];
    struct buffer stack = {0};
    struct error err;

    for (size_t i = 0; i < REGISTER_WORDS; i++)
        registers[i] = cursor_u32(&words);
    for (size_t i = 0; i < STACK_WORDS; i++)
        buffer_put(&stack, &(uint64_t){cursor_u32(&words)}, arch->word_size);
    set_register(registers, arch, arch->frames->stack_pointer, STACK_START);
    if (symbolizer_create(&sources, capture, &symbolizer, &err) != 0)
        abort();

    struct unwinder *unwinder = unwinder_create(symbolizer, capture);
    struct record sample = {
        .type = PERF_RECORD_SAMPLE,
        .misc = PERF_RECORD_MISC_USER,
        .event = capture_add_event(capture, &attr, sizeof(attr)),
        .sample = {.registers_abi = arch->word_size / 4,
                   .registers = registers,
                   .stack = stack.bytes,
                   .stack_size = stack.size},
    };

    for (uint64_t i = 0; i < SAMPLED_ADDRESSES; i++) {
        set_register(registers, arch, arch->frames->program_counter, first + 2 * i);
        unwind_twice(unwinder, thread, sample);
    }
    unwinder_destroy(unwinder);
    symbolizer_destroy(symbolizer);
    machine_free(&machine);
    buffer_free(&stack);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor words = cursor_over(data, size), file = words;
    struct capture capture = {.note_version = 1};
    struct elf_image *image;
    struct error err;

    cursor_take(&file, sizeof(uint32_t) * (1 + REGISTER_WORDS + STACK_WORDS));
    if (file.overrun || elf_image_from_memory(file.next, file.left, "", &image, &err) != 0)
        return 0;
    capture_add_fact(&capture, FACT_ARCH, "%s", image->arch->name);
    unwind_all(&capture, image->arch, words, file);
    elf_image_close(image);
    capture_free(&capture);
    return 0;
}
