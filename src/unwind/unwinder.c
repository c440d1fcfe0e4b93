#include "unwind/unwinder.h"

#include "capture/limits.h"
#include "unwind/frame_pointers.h"
#include "unwind/guessed_tail.h"
#include "unwind/missing_register.h"
#include "unwind/registers.h"
#include "unwind/residual_stack.h"
#include "unwind/shared_frames.h"

/* What perch keeps in a sample's `misc`: see docs/reference/capture-format.md. */
enum {
    MISC_END_SHIFT = 3,
    MISC_END_MASK = 0xf << MISC_END_SHIFT,
    MISC_AT_RETURN_ADDRESS = 1 << 7,
};

enum {
    KERNEL_CHAIN_LIMIT = 127, /* the default of kernel.perf_event_max_stack */
    SMALLEST_PAGE_SIZE = 4096,
    PREFETCHED_SIZE = 512,
    COPY_SHORTFALL = 256,   /* the kernel copies in blocks, and may end that far before a fault */
    RESULT_REGISTER = 0,    /* x0, r0 and rax, as DWARF numbers them */
    EXEC_MAPPING_LIMIT = 5, /* the program, the loader, the vDSO and the kernel's other pages */
};

/* The first frame at which the unwind tables failed. A residual stack starts there. */
struct resumption {
    bool is_set;
    size_t depth; /* of the frames before it */
    enum stack_end end;
    struct frame_state frame;
};

struct unwinder {
    const struct capture *capture;
    const struct arch_ops *kernel;
    uint64_t signature_mask;
    struct rule_cache cache;
    struct shared_frames shared;

    /* Of the last sample. */
    call_frame_vec frames;
    struct walk walk;
    struct resumption resumption;
    uint64_t untouched_start, untouched_end;
    bool is_exact_to_root;
    bool may_lack_registers;

    call_frame_vec kernels_chain;
    chain_vec kept_chain;
    chain_vec kept_tail;
    uint64_t kept_registers[64];
    struct residual_stack kept_stack;
};

struct unwinder *unwinder_create(struct symbolizer *symbolizer, const struct capture *capture)
{
    struct unwinder *unwinder = memory_alloc(1, sizeof(*unwinder));

    unwinder->capture = capture;
    unwinder->cache.symbolizer = symbolizer;
    return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    rule_cache_free(&unwinder->cache);
    shared_frames_free(&unwinder->shared);
    vec_free(&unwinder->frames);
    vec_free(&unwinder->kernels_chain);
    vec_free(&unwinder->kept_chain);
    vec_free(&unwinder->kept_tail);
    free(unwinder);
}

void unwinder_forget(struct unwinder *unwinder, const struct module *module)
{
    rule_cache_close_tables(&unwinder->cache, module);
}

/*
 * Other recorders do not store the mask. The vDSO and the libraries lie near the top of the address
 * space, so the bits above the highest mapping are no part of any address.
 */
static uint64_t signature_mask_of(const struct unwinder *unwinder, const struct arch_ops *arch,
                                  const struct address_space *space)
{
    const uint64_t smallest_space = 1ULL << 36;

    if (!arch->frames->signs_return_addresses || !space->mappings.count)
        return 0;
    if (unwinder->signature_mask)
        return unwinder->signature_mask;

    uint64_t highest = (address_space_end(space) - 1) | (smallest_space - 1);

    return ~(UINT64_MAX >> __builtin_clzll(highest));
}

/* By the sample's ABI. NULL if it has no registers, or they are of a kind that is not supported. */
static const struct arch_ops *process_arch(const struct unwinder *unwinder,
                                           const struct record *sample)
{
    const struct arch_ops *kernel = unwinder->kernel;
    bool is_narrow = sample->sample.registers_abi == PERF_SAMPLE_REGS_ABI_32;

    if (!kernel || !sample->sample.registers_abi)
        return NULL;
    if (kernel->word_size == 4)
        return is_narrow ? kernel : NULL;
    return is_narrow ? kernel->compat : kernel;
}

static struct walk_input input_for(struct unwinder *unwinder, const struct thread *thread,
                                   const struct arch_ops *arch)
{
    return (struct walk_input){
        .cache = &unwinder->cache,
        .arch = arch,
        .space = thread->space,
        .signature_mask = signature_mask_of(unwinder, arch, thread->space),
        .live_thread = symbolizer_sources(unwinder->cache.symbolizer)->is_live ? thread : NULL,
    };
}

static bool may_be_finished_later(const struct walk *walk)
{
    return (walk->end == STACK_NO_TABLE || walk->end == STACK_NO_FILE ||
            walk->end == STACK_BAD_FRAME) &&
           !walk->frame.is_stack_pointer_low;
}

/* `reduced` is the sample if the board has walked it already, or else NULL. */
static enum stack_end walk_to_end(struct unwinder *unwinder, const struct record *reduced)
{
    const size_t first = unwinder->frames.count;
    struct walk *walk = &unwinder->walk;
    struct resumption *resumption = &unwinder->resumption;

    walk_start(walk);
    while (unwinder->frames.count < LIMIT_STACK_DEPTH) {
        shared_frames_skip(&unwinder->shared, walk, &unwinder->frames);
        vec_push(&unwinder->frames, walk_frame(walk));
        if (walk_step(walk))
            continue;
        shared_frames_note_stop(&unwinder->shared, walk);
        if (!resumption->is_set && may_be_finished_later(walk))
            *resumption =
                (struct resumption){true, unwinder->frames.count - 1, walk->end, walk->frame};

        enum stack_end boards_end;

        if (reduced && (walk->end == STACK_NO_FILE || walk->end == STACK_NO_MAPPING) &&
            guessed_tail_continue(reduced, first, &unwinder->frames, &boards_end))
            return boards_end;
        if (!walk_guess(walk) && !(unwinder->may_lack_registers && missing_register_guess(walk)))
            return walk->end;
    }
    return STACK_TOO_DEEP;
}

static void note_untouched_range(struct unwinder *unwinder, const struct record *sample)
{
    const struct walk *walk = &unwinder->walk;
    uint64_t copy_end = walk->input.stack_start + walk->input.stack_size;

    if (walk->wanted_address >= copy_end &&
        (-copy_end % SMALLEST_PAGE_SIZE < COPY_SHORTFALL || !walk->input.stack_size) &&
        walk->wanted_address - walk->input.stack_start < sample->event->attr.sample_stack_user) {
        unwinder->untouched_start = copy_end;
        unwinder->untouched_end = walk->wanted_address + 1;
    }
}

static size_t first_user_frame(const call_frame_vec *frames)
{
    size_t index = 0;

    while (index < frames->count && frames->items[index].in_kernel)
        index++;
    return index;
}

/* Whether a RULE_ROOT ended the walk. A return address of 0 also completes a stack. */
static bool has_met_root(const struct walk *walk, enum stack_end end)
{
    return end == STACK_COMPLETE && walk->end == STACK_COMPLETE && walk->at.rule->kind == RULE_ROOT;
}

/*
 * A new thread leaves the kernel in its creator's call of clone, with a result of 0 and an empty
 * stack. The tables there describe the creator.
 */
static bool is_newborn(const struct walk_input *input, const struct frame_state *sampled)
{
    struct resolved_site at = {0};

    if (!(sampled->known & REGISTER_BIT(RESULT_REGISTER)) || sampled->values[RESULT_REGISTER])
        return false;
    walk_resolve(input, sampled->values[input->arch->frames->program_counter], false, &at);
    return at.rule && at.site.module->kind == MODULE_FILE &&
           site_is_in_clone(input->cache->symbolizer, &at.site);
}

/* The end that perch stored in the sample, or STACK_NOT_RECORDED if perch has not unwound it. */
static enum stack_end stored_end(const struct unwinder *unwinder, const struct record *sample)
{
    unsigned end = (sample->misc & MISC_END_MASK) >> MISC_END_SHIFT;

    if (!unwinder->capture->note_version)
        return STACK_NOT_RECORDED;
    return end < STACK_END_COUNT ? (enum stack_end)end : STACK_CHAIN_ENDED;
}

static uint64_t mode_bits_under(const struct arch_ops *kernel)
{
    return kernel ? arch_mode_bits_under(kernel) : 0;
}

/* The user part of the chain that the kernel made from frame pointers. */
static const call_frame_vec *read_kernels_chain(struct unwinder *unwinder,
                                                const struct record *sample)
{
    unwinder->kernels_chain.count = 0;
    if (!stored_end(unwinder, sample))
        chain_read(sample, mode_bits_under(unwinder->kernel), CHAIN_USER_PART,
                   &unwinder->kernels_chain);
    return &unwinder->kernels_chain;
}

/* The frames so far are the kernel's, or those that the board found. */
static enum stack_end unwind_copy(struct unwinder *unwinder, const struct thread *thread,
                                  const struct walk_input *input, const struct frame_state *sampled,
                                  const struct record *sample)
{
    call_frame_vec *frames = &unwinder->frames;
    struct walk *walk = &unwinder->walk;
    const bool is_reduced = stored_end(unwinder, sample);
    const size_t kept = frames->count;

    *walk = (struct walk){.input = *input, .frame = *sampled};
    walk->frame.is_return_address = is_reduced && sample->misc & MISC_AT_RETURN_ADDRESS;
    walk->input.stack = sample->sample.stack;
    walk->input.stack_size = sample->sample.stack_size;
    walk->input.stack_start = walk_stack_pointer(walk);
    /* Each frame's place depends on the last, so the walk would miss the cache once a frame. */
    prefetch(walk->input.stack, MIN(walk->input.stack_size, PREFETCHED_SIZE));
    shared_frames_begin(&unwinder->shared, thread);

    enum stack_end end = walk_to_end(unwinder, is_reduced ? sample : NULL);

    if (!has_met_root(walk, end) && !is_reduced && is_newborn(input, sampled)) {
        frames->count = MIN(frames->count, kept + 1);
        unwinder->resumption.is_set = false;
        return STACK_COMPLETE;
    }
    unwinder->is_exact_to_root = has_met_root(walk, end) && !unwinder->resumption.is_set;
    note_untouched_range(unwinder, sample);
    if (walk->end != end || (end != STACK_COPY_ENDED && end != STACK_SWITCHED))
        return end;
    if (walk->at.rule->is_go)
        return frame_pointers_continue_go(walk, kept, read_kernels_chain(unwinder, sample), frames);
    return frame_pointers_continue(walk, sampled, read_kernels_chain(unwinder, sample), frames);
}

static bool is_root(struct unwinder *unwinder, const struct thread *thread,
                    const struct call_frame *frame)
{
    const struct mapping *mapping = address_space_find(thread->space, frame->address);

    if (!mapping || mapping->module->kind != MODULE_FILE || !unwinder->kernel)
        return false;

    const struct module_files *files =
        symbolizer_files(unwinder->cache.symbolizer, mapping->module);
    const struct elf_image *image = files->binary ? files->binary : files->debug;
    struct walk_input input = input_for(unwinder, thread, image ? image->arch : unwinder->kernel);
    struct resolved_site site = {.mapping = mapping};

    walk_resolve(&input, frame->address, frame->is_return_address, &site);
    return site.rule && site.rule->kind == RULE_ROOT;
}

/* A thread with no user frames, though they were asked for, is one of the kernel's own. */
static enum stack_end end_of_chain(struct unwinder *unwinder, const struct thread *thread,
                                   const struct record *sample)
{
    const struct perf_event_attr *attr = &sample->event->attr;
    const struct call_frame *last = vec_last(&unwinder->frames);
    size_t limit = attr->sample_max_stack ? attr->sample_max_stack : KERNEL_CHAIN_LIMIT;

    if (!(attr->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER)))
        return STACK_NOT_RECORDED;
    if (unwinder->frames.count == LIMIT_STACK_DEPTH)
        return STACK_TOO_DEEP;
    if (last->in_kernel)
        return unwinder->frames.count < limit && !sample->sample.registers_abi ? STACK_COMPLETE
                                                                               : STACK_CHAIN_ENDED;
    return is_root(unwinder, thread, last) ? STACK_COMPLETE : STACK_CHAIN_ENDED;
}

static void add_sampled_address(struct unwinder *unwinder, const struct record *sample)
{
    vec_push(&unwinder->frames,
             (struct call_frame){.address = sample->sample.ip & ~mode_bits_under(unwinder->kernel),
                                 .in_kernel = record_in_kernel(sample)});
}

/*
 * A precise sample's chain starts where the interrupt came, which is later than its address and
 * may be on the other side of a system call. Some chains leave out the kernel's part altogether.
 */
static void fit_kernel_frames(struct unwinder *unwinder, const struct record *sample)
{
    bool is_precise = sample->event->attr.precise_ip || sample->misc & PERF_RECORD_MISC_EXACT_IP;
    call_frame_vec *frames = &unwinder->frames;

    if (!record_in_kernel(sample)) {
        while (is_precise && frames->count && frames->items[0].in_kernel)
            vec_remove(frames, 0);
    } else if (!first_user_frame(frames)) {
        add_sampled_address(unwinder, sample);

        struct call_frame leaf = *vec_last(frames);

        memmove(frames->items + 1, frames->items, (frames->count - 1) * sizeof(leaf));
        frames->items[0] = leaf;
        frames->count = MIN(frames->count, LIMIT_STACK_DEPTH);
    } else if (is_precise && sample->sample.ip) {
        frames->items[0].address = sample->sample.ip;
    }
}

/*
 * Until exec returns, the user registers are those of a program that has gone, and the new one has
 * no frames. The kernel maps its own pages last.
 */
static bool is_inside_exec(const struct address_space *space, const struct record *sample,
                           uint64_t user_address)
{
    bool has_kernel_pages = false;

    if (!record_in_kernel(sample) || !space->is_from_exec ||
        space->mappings.count > EXEC_MAPPING_LIMIT)
        return false;
    address_space_each (mapping, space)
        has_kernel_pages |= mapping->module->kind != MODULE_FILE;
    return !address_space_find(space, user_address) ||
           (!has_kernel_pages && !sample->sample.stack_size);
}

/* Returns whether the sample has the SP and PC that a walk needs. */
static bool take_registers(struct unwinder *unwinder, const struct record *sample,
                           const struct arch_ops *arch, struct frame_state *sampled)
{
    const uint64_t needed =
        REGISTER_BIT(arch->frames->stack_pointer) | REGISTER_BIT(arch->frames->program_counter);

    registers_from_sample(sample, unwinder->kernel, arch, sampled);

    /* perch makes this event's samples itself, and writes 0 for a register that it lacks. */
    unwinder->may_lack_registers = sample->event->attr.type == PERF_TYPE_SOFTWARE &&
                                   sample->event->attr.config == PERF_COUNT_SW_BPF_OUTPUT;
    for (unsigned i = 0; unwinder->may_lack_registers && i < REGISTER_LIMIT; i++)
        sampled->known &= sampled->values[i] ? UINT64_MAX : ~REGISTER_BIT(i);
    return (sampled->known & needed) == needed;
}

static enum stack_end find_frames(struct unwinder *unwinder, const struct thread *thread,
                                  const struct record *sample)
{
    const struct arch_ops *arch = process_arch(unwinder, sample);
    enum stack_end stored = stored_end(unwinder, sample);
    call_frame_vec *frames = &unwinder->frames;
    struct frame_state sampled = {0};
    bool has_copy = arch && take_registers(unwinder, sample, arch, &sampled) &&
                    sample->event->attr.sample_type & PERF_SAMPLE_STACK_USER;

    chain_read(sample, mode_bits_under(unwinder->kernel),
               stored     ? CHAIN_OURS
               : has_copy ? CHAIN_KERNEL_PART
                          : CHAIN_WHOLE,
               frames);
    fit_kernel_frames(unwinder, sample);
    if (unwinder->kernel && unwinder->kernel->frames->kernel_entry_jumps &&
        first_user_frame(frames))
        frames->items[first_user_frame(frames) - 1].is_return_address = false;
    if (arch) {
        struct walk_input input = input_for(unwinder, thread, arch);

        if (has_copy && !stored && frames->count &&
            is_inside_exec(thread->space, sample, sampled.values[arch->frames->program_counter]))
            return STACK_COMPLETE;
        if (has_copy)
            return unwind_copy(unwinder, thread, &input, &sampled, sample);
        if (!stored && first_user_frame(frames) < frames->count)
            frame_pointers_add_caller(&input, &sampled, frames, first_user_frame(frames));
    }
    if (!frames->count)
        add_sampled_address(unwinder, sample);
    return stored ? stored : end_of_chain(unwinder, thread, sample);
}

static void begin_stack(struct unwinder *unwinder)
{
    /* A capture's facts may arrive after the unwinder is made, but before its first sample. */
    if (!unwinder->kernel) {
        unwinder->kernel = capture_arch(unwinder->capture);
        unwinder->signature_mask = capture_fact_number(unwinder->capture, FACT_POINTER_AUTH_MASK);
    }
    rule_cache_trim(&unwinder->cache);
    unwinder->frames.count = 0;
    unwinder->resumption.is_set = false;
    unwinder->untouched_end = 0;
    unwinder->is_exact_to_root = false;
}

struct walk_input unwinder_input(struct unwinder *unwinder, const struct thread *thread,
                                 const struct arch_ops *arch)
{
    begin_stack(unwinder);
    return input_for(unwinder, thread, arch);
}

struct call_stack unwinder_unwind(struct unwinder *unwinder, const struct thread *thread,
                                  const struct record *sample)
{
    begin_stack(unwinder);

    enum stack_end end = find_frames(unwinder, thread, sample);
    struct call_frame *leaf = unwinder->frames.items;

    /* A precise event names the instruction to blame, which the registers have already passed. */
    if (!leaf->in_kernel && !record_in_kernel(sample) && sample->sample.ip)
        leaf->address = sample->sample.ip & ~mode_bits_under(unwinder->kernel);
    return (struct call_stack){leaf, unwinder->frames.count, end};
}

static void keep_residual_stack(struct unwinder *unwinder, enum stack_end end,
                                struct record *sample)
{
    const struct walk *walk = &unwinder->walk;
    struct frame_state *frame = &unwinder->resumption.frame;
    /* A fibre's stack may lie inside a frame, where a guess can stray into it. */
    bool is_top_known = has_met_root(walk, end) && !walk->frame.is_stack_pointer_low &&
                        !(walk->at.rule->is_fibre_root && walk->frame.is_guess);
    struct cursor kept = residual_stack_take(&unwinder->kept_stack, &walk->input, frame,
                                             is_top_known ? walk_stack_pointer(walk) : 0);

    registers_to_sample(frame, unwinder->kernel, walk->input.arch,
                        sample->event->attr.sample_regs_user, unwinder->kept_registers);
    sample->sample.registers = unwinder->kept_registers;
    sample->sample.stack = kept.next;
    sample->sample.stack_size = kept.left;
    if (frame->is_return_address)
        sample->misc |= MISC_AT_RETURN_ADDRESS;
}

void unwinder_flatten(struct unwinder *unwinder, const struct call_stack *stack,
                      struct record *sample)
{
    chain_write(stack->frames, stack->depth, &unwinder->kept_chain);
    sample->sample.callchain = unwinder->kept_chain.items;
    sample->sample.callchain_length = unwinder->kept_chain.count;
    sample->sample.registers_abi = PERF_SAMPLE_REGS_ABI_NONE;
    sample->sample.registers = NULL;
    sample->sample.stack_size = 0;
    sample->sample.after_stack_count = 0;
    sample->misc &= ~(MISC_END_MASK | MISC_AT_RETURN_ADDRESS);
    sample->misc |= stack->end << MISC_END_SHIFT;
}

struct call_stack unwinder_reduce(struct unwinder *unwinder, const struct thread *thread,
                                  struct record *sample)
{
    struct call_stack stack = unwinder_unwind(unwinder, thread, sample);
    const struct resumption *resumption = &unwinder->resumption;
    uint64_t abi = sample->sample.registers_abi;

    if (!(sample->event->attr.sample_type & PERF_SAMPLE_CALLCHAIN))
        return stack;
    if (resumption->is_set) {
        unwinder_flatten(unwinder,
                         &(struct call_stack){stack.frames, resumption->depth, resumption->end},
                         sample);
        sample->sample.registers_abi = abi;
        keep_residual_stack(unwinder, stack.end, sample);
        guessed_tail_write(&(struct call_stack){stack.frames + resumption->depth,
                                                stack.depth - resumption->depth, stack.end},
                           &unwinder->kept_tail, sample);
    } else {
        unwinder_flatten(unwinder, &stack, sample);
    }
    return stack;
}

bool unwinder_untouched_range(const struct unwinder *unwinder, uint64_t *start, uint64_t *end)
{
    *start = unwinder->untouched_start;
    *end = unwinder->untouched_end;
    return unwinder->untouched_end;
}

bool unwinder_stack_top(const struct unwinder *unwinder, struct stack_top *top)
{
    return unwinder->is_exact_to_root && stack_top_find(&unwinder->walk, top);
}
