#include "feature/check/board/finding_names.h"

#include <inttypes.h>

#include "base/number.h"
#include "feature/check/suppressions.h"
#include "view/phrases.h"

enum {
    KEPT_DEPTH = 32,

    /* Past this many frames in all, which take 4 MiB, stacks are kept shorter. */
    FRAME_BUDGET = 1024 * 1024,
    SHORT_DEPTH = 4,
};

void finding_names_add_site(struct heap_observer *self, struct heap_process *process, uint32_t site,
                            const struct call_stack *stack)
{
    struct finding_names *names = (struct finding_names *)self;
    struct source *source = process->recorder->base.writer.source;
    struct call_frame frames[KEPT_DEPTH];
    size_t known = stack_table_count(&names->stacks);
    size_t depth = MIN(stack->depth, names->kept_frames < FRAME_BUDGET ? KEPT_DEPTH : SHORT_DEPTH);
    struct delivery sample = {.record = &(struct record){.misc = PERF_RECORD_MISC_USER},
                              .machine = &source->machine,
                              .thread = heap_process_leader(process),
                              .stack = {frames, depth, STACK_COMPLETE}};

    /* How a stack was found must not tell two equal ones apart. */
    for (size_t i = 0; i < depth; i++) {
        frames[i] = stack->frames[i];
        frames[i].is_guess = false;
    }
    names->stacks.machine = &source->machine;
    names->stacks.symbolizer = names->carried.symbolizer = source->symbolizer;
    process->ledger.sites.items[site - 1].stack =
        stack_table_add(&names->stacks, sample.thread, &sample.stack);
    if (stack_table_count(&names->stacks) == known)
        return;
    names->kept_frames += depth;

    /* A library may be unloaded before its leak is found. */
    names_carry_new(&names->carried, &sample);
}

void finding_names_free(struct finding_names *names)
{
    stack_table_free(&names->stacks);
    names_free(&names->carried);
    variables_free(&names->variables);
    arena_free(&names->words);
}

const char *findings_name_object(struct findings *findings, struct heap_process *process,
                                 uint64_t address, uint32_t *allocation)
{
    struct finding_names *names = (struct finding_names *)findings;
    uint64_t place;

    *allocation = 0;
    names->variables.symbolizer = process->recorder->base.writer.source->symbolizer;

    struct module *module =
        variables_locate(&names->variables, heap_process_leader(process)->space, address, &place);
    const char *name = module ? variables_find_in(&names->variables, module, place) : NULL;

    if (name)
        return arena_string(&names->words, name);
    if (module)
        return arena_format(&names->words, UNNAMED_VARIABLE "%s+%#" PRIx64, module->name, place);

    const struct block *block = ledger_block_holding(&process->ledger, address, &place);

    if (!block)
        return arena_format(&names->words, "%#" PRIx64, address);
    *allocation = block->site;
    return arena_format(&names->words, "byte %s of a block of %s",
                        format_count(address - place).text,
                        format_counted(block->size, "byte").text);
}

/* Only files are at the same offsets in every run. */
static struct number_text format_id(const struct stack_table *stacks,
                                    const struct ledger_site *site)
{
    struct stack stack = site ? stack_table_get(stacks, site->stack) : (struct stack){0};
    uint64_t hash = 0;

    for (size_t i = 0; i < stack.depth; i++) {
        const struct site *call = &stacks->sites.items[stack.sites[i]];

        if (call->module->kind == MODULE_FILE)
            hash =
                hash_mix(hash + call->offset + ((uint64_t)call->module->build_id.bytes[0] << 40));
    }
    return format_short("%08x", (uint32_t)hash);
}

const char *findings_site_id(struct findings *findings, const struct heap_process *process,
                             uint32_t site)
{
    struct finding_names *names = (struct finding_names *)findings;

    return arena_string(&names->words, format_id(&names->stacks, finding_site(process, site)).text);
}

bool findings_site_matches(struct findings *findings, const struct heap_process *process,
                           uint32_t site, const char *pattern)
{
    struct stack_table *stacks = &((struct finding_names *)findings)->stacks;
    const struct ledger_site *known = finding_site(process, site);

    return known &&
           (strcmp(format_id(stacks, known).text, pattern) == 0 ||
            frame_pattern_matches((struct frame_pattern){false, pattern}, stacks, known->stack));
}
