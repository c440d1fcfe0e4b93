/* Finds the unwind rule for an address, from the most trusted source in a module's files. */
#pragma once

#include "symbols/symbolizer.h"
#include "unwind/rules/rule.h"

/* The code location of a frame. */
struct frame_site {
    const struct arch_ops *arch; /* of the process */
    struct module *module;
    uint64_t offset; /* in the module's file, of the next instruction; in JIT code, its address */
    unsigned mode;   /* the address's mode bits; known only for a return address */
    bool is_return_address;
    bool is_in_program;     /* the module is the process's executable */
    bool wants_tables_only; /* skip scan_to_return, whose rule has failed here */
};

struct module_tables;

struct module_tables *module_tables_open(struct symbolizer *symbolizer, struct module *module);
void module_tables_close(struct module_tables *tables);

/* Always fills `rule`: with a RULE_NONE if no source helps. */
void module_tables_find_rule(struct module_tables *tables, const struct frame_site *site,
                             struct frame_rule *rule);

/*
 * Returns the bytes of the segment that holds a module offset, and sets *position to the index of
 * that offset in them. The result is empty if the binary was not found, or has no such segment.
 */
struct code module_code_at(const struct module_files *files, uint64_t offset, size_t *position);

/*
 * If the site is in a function that has a name, sets *distance to the number of bytes from the
 * function's start to the site. Otherwise returns false, with *distance unchanged.
 */
bool site_distance_from_start(struct symbolizer *symbolizer, const struct frame_site *site,
                              uint64_t *distance);

/* Whether the site is in libc's clone(), shortly before it calls the new thread's function. */
bool site_is_in_clone(struct symbolizer *symbolizer, const struct frame_site *site);
