/*
 * Stores each distinct stack, site and function of a profile once, under a dense id. A site is one
 * code offset in one module. It is symbolized on first use. Functions of one module that have the
 * same name and parameters are one function.
 */
#pragma once

#include "symbols/short_name.h"
#include "symbols/symbol_table.h"
#include "unwind/unwinder.h"

struct function {
    const char *name;      /* clean */
    struct module *module; /* of kind MODULE_UNKNOWN for a made-up leaf */
    bool is_named;         /* false for module+0x1234 */

    const char *parameters; /* as in struct symbol; "" if overloads are merged */
    const char *label;      /* read it with stack_function_label */
    uint32_t label_clashes; /* `labels.clashes` of the table when `label` was made */
};

/* A site is one frame, or more where calls were inlined. */
struct frame {
    uint32_t function;
    unsigned line;    /* 0 if unknown */
    const char *file; /* clean; NULL if unknown; equal names are one pointer */
    bool is_inlined;
    bool is_guess;
    uint32_t site;
    const char *parameters; /* as in struct symbol, even if overloads are merged */
};

/* The data that an instruction touches. Both are clean, and equal names are one pointer. */
struct data_label {
    const char *type;
    const char *field; /* or NULL */
};

struct site {
    struct module *module;
    uint64_t offset; /* in the module; for a return address, one less, so inside the call */
    bool in_kernel;
    bool is_guess;

    uint32_t frame_count;
    struct frame *frames;          /* read them with stack_table_frames */
    const struct symbol *symbol;   /* set by stack_table_frames, if not before */
    const struct data_label *data; /* NULL unless the profile is sorted by type or field */
};

struct stack {
    const uint32_t *sites; /* leaf first; at least one */
    size_t depth;
    enum stack_end end;
};

typedef VEC(struct frame) frame_vec;

struct recent_frame {
    struct call_frame call;
    struct location location;
    uint32_t site;
};

/* Set the fields down to `reads_ahead`, and `labels.wants_full`. Zero the rest. */
struct stack_table {
    struct machine *machine;
    struct symbolizer *symbolizer;
    bool wants_lines; /* if not, no frame has a file or a line */
    bool wants_inlines;
    bool is_for_machines; /* overloads are one function, and a label is the whole name */
    bool reads_ahead;     /* call symbolizer_read_ahead for each new module */

    VEC(struct site) sites;
    VEC(struct function) functions;
    struct intern stacks;

    VEC(struct map) sites_by_offset;
    VEC(struct symbol_table) pending_sites; /* by module id: the sites that have no `symbol` yet */
    struct intern function_keys;
    struct map function_of_symbol; /* the id plus one, by the address of the symbol's name */
    struct intern strings;
    struct short_names labels;
    size_t labelled_functions; /* how many are in `labels` */
    struct map labelled_sites; /* by module id: how many sites have been searched for its symbols */
    VEC(uint32_t) scratch;
    VEC(struct recent_frame) recent; /* cache of the last stack, root first */
    uint64_t recent_generations[2];  /* of the user and kernel mappings behind `recent` */
    struct arena arena;
};

/* Returns the stack's id. Its addresses are located in the mappings that `thread` has now. */
uint32_t stack_table_add(struct stack_table *table, const struct thread *thread,
                         const struct call_stack *stack);

/*
 * Copies a stack of `from` into `table`, and returns its id in `table`. The two tables must share
 * their modules, and the stack must have no made-up leaf.
 */
uint32_t stack_table_copy(struct stack_table *table, const struct stack_table *from,
                          uint32_t stack);

enum {
    NO_STACK = UINT32_MAX
};

/* Adds a made-up leaf such as [preempted] to `stack`, which may be NO_STACK. Returns the new id. */
uint32_t stack_table_add_label(struct stack_table *table, uint32_t stack, const char *label);

/*
 * Adds `site` as a new site, even if the table already has one at that module and offset. Returns
 * the id of a stack that holds only the new site.
 */
uint32_t stack_table_add_site(struct stack_table *table, struct site site);

struct stack stack_table_get(const struct stack_table *table, uint32_t stack);

static inline size_t stack_table_count(const struct stack_table *table)
{
    return table->stacks.values.count;
}

/*
 * Returns a site's frames, innermost first, and sets *count. The last is the symbol that contains
 * the code. The frames never move, but this call may reallocate `functions`.
 */
const struct frame *stack_table_frames(struct stack_table *table, uint32_t site, size_t *count);

/*
 * Returns the id of the function whose symbol contains the site, ignoring anything inlined there.
 * This call may reallocate `functions`.
 */
uint32_t stack_table_outer_function(struct stack_table *table, uint32_t site);

static inline const char *stack_frame_name(const struct stack_table *table,
                                           const struct frame *frame)
{
    return table->functions.items[frame->function].name;
}

/*
 * A function's name as views for people show it: shortened, but distinct from the other names in
 * the table so far. `module` holds the function. The result lives as long as the table and `name`.
 */
const char *stack_table_label(struct stack_table *table, struct module *module, const char *name,
                              const char *parameters);

/* The same for one of `functions`. Neither call reallocates `functions`. */
const char *stack_function_label(struct stack_table *table, uint32_t id);

static inline const char *stack_frame_label(struct stack_table *table, const struct frame *frame)
{
    return stack_function_label(table, frame->function);
}

/* Replaces `frames` with all those of a stack, leaf first; with none for NO_STACK. */
void stack_table_expand(struct stack_table *table, uint32_t stack, frame_vec *frames);

void stack_table_free(struct stack_table *table);

/* Interns `text` as clean text, and returns the table's copy. */
const char *intern_clean(struct intern *table, const char *text);
