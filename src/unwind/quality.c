#include "unwind/quality.h"

static const struct {
    const char *name;
    const char *cause;
    const char *remedy;
    const char *remedy_for_go; /* where the other would name a C compiler's flag */
} endings[STACK_END_COUNT] = {
    [STACK_NOT_RECORDED] = {"not_recorded", "no stacks were recorded", "Record with -g.", NULL},
    [STACK_COMPLETE] = {"complete", "", "", NULL},
    [STACK_NO_TABLE] = {"no_table", "it has no unwind tables there",
                        "Give perch-host its unstripped or debug file with --symbols DIR, "
                        "or build it with -fasynchronous-unwind-tables.",
                        "That code is not Go's own. Give perch-host the unstripped file with "
                        "--symbols DIR."},
    [STACK_NO_FILE] = {"no_file", "its file was not found",
                       "Give the board's root file system with --sysroot DIR, or the file with "
                       "--symbols DIR.",
                       NULL},
    [STACK_NO_MAPPING] = {"no_mapping", "the code belongs to no file",
                          "If it is compiled at run time, have it keep frame pointers.", NULL},
    [STACK_COPY_ENDED] =
        {"copy_ended", "the copy of the stack ran out",
         "`perch record -g` copies up to 64 KiB, the kernel's limit, if the rings "
         "allow (-m). To get past that, build with -fno-omit-frame-pointer.",
         "`perch record -g` copies up to 64 KiB, the kernel's limit, if the rings allow (-m)."},
    [STACK_BAD_FRAME] = {"bad_frame", "its unwind table does not fit the stack",
                         "Give perch-host its debug file with --symbols DIR; "
                         "assembly code needs .cfi directives.",
                         ""},
    [STACK_TOO_DEEP] = {"too_deep", "they are deeper than the limit of 4096 frames",
                        "Look for runaway recursion in the frames that were kept.", NULL},
    [STACK_CHAIN_ENDED] = {"chain_ended", "the chain of frame pointers ends there",
                           "Record with `perch record -g`, which needs no frame pointers.", NULL},
    [STACK_SWITCHED] = {"stack_switched", "Go's runtime left the goroutine's stack there", "",
                        NULL},
};

void stack_quality_add(struct stack_quality *quality, struct machine *machine,
                       const struct thread *thread, const struct call_stack *stack)
{
    if (stack->end == STACK_NOT_RECORDED)
        return;
    quality->stacks++;
    quality->by_end[stack->end]++;
    quality->guessed += items_find(frame, stack->frames, stack->depth, frame->is_guess) != NULL;
    if (stack->end == STACK_COMPLETE)
        return;

    const struct call_frame *last = &stack->frames[stack->depth - 1];
    struct location place =
        machine_locate(machine, thread, frame_code_address(last), last->in_kernel);

    map_put(&quality->stops, map_pair(place.module->id, stack->end))->number++;
}

bool stack_quality_worst(const struct stack_quality *quality, const struct module_table *modules,
                         struct stack_stop *stop)
{
    const struct map_entry *worst = NULL;

    map_each (entry, &quality->stops) {
        if (!worst || entry->number > worst->number ||
            (entry->number == worst->number && entry->key < worst->key))
            worst = entry;
    }
    if (!worst)
        return false;

    enum stack_end end = (enum stack_end)(uint32_t)worst->key;

    const struct module *module = modules->modules.items[worst->key >> 32];

    *stop = (struct stack_stop){
        .module = module,
        .end = end,
        .stacks = worst->number,
        .cause = endings[end].cause,
        .remedy = (module->is_go ? endings[end].remedy_for_go : NULL) ?: endings[end].remedy,
    };
    return true;
}

const char *stack_end_name(enum stack_end end)
{
    return endings[end].name;
}

void stack_quality_free(struct stack_quality *quality)
{
    map_free(&quality->stops);
}
