/* The kernel's list of its own functions and its modules': /proc/kallsyms, or System.map. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "symbols/symbol_table.h"

struct kallsyms_module {
    const char *name; /* with its brackets */
    uint64_t start;   /* of its lowest function */
    uint64_t last;    /* the start of its highest function */
};

/* A zeroed one is empty. */
struct kallsyms {
    struct symbol_table table; /* functions only, sorted; a size is the gap to the next symbol */
    VEC(struct kallsyms_module) modules;
    uint64_t text, stext; /* the addresses of _text and _stext, or 0 */
    struct arena arena;
};

struct kallsyms_line {
    uint64_t address;
    char type; /* nm's letter, such as T */
    const char *name;
    size_t name_size;
    const char *module; /* with its brackets; "" for the kernel itself */
    char *next;         /* past the newline or the NUL, even if the line is refused */
};

/* Splits the first line of `text` in place, by writing NULs. False if it is not a symbol line. */
bool kallsyms_parse_line(char *text, struct kallsyms_line *line);

/* Whether the name, such as _stext, marks where a part of the kernel's code starts or ends. */
bool kallsyms_is_boundary(const char *name);

/*
 * Fills an empty list. Fails if `in` cannot be read, lists no functions, or hides their addresses.
 * Call kallsyms_free even after a failure.
 */
int kallsyms_read(struct kallsyms *list, FILE *in, struct error *err);

/* Fills `err` for a list whose addresses are all zero, and returns -EACCES. */
int kallsyms_error_hidden(struct error *err);

/* The address of "_text" or "_stext". 0 if the list lacks it, and for any other name. */
uint64_t kallsyms_anchor(const struct kallsyms *list, const char *symbol);

/* Compares kernel module names, treating - and _ as equal. */
bool kernel_module_names_equal(const char *left, const char *right);

/* Finds a module by a name such as [snd-pcm]. NULL if it is not listed. */
const struct kallsyms_module *kallsyms_module(const struct kallsyms *list, const char *name);

void kallsyms_free(struct kallsyms *list);
