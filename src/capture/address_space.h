/* The memory mappings of a process or of the kernel. */
#pragma once

#include "capture/module.h"

struct mapping {
    uint64_t start; /* runtime addresses; `end` is exclusive */
    uint64_t end;
    uint64_t offset; /* the module offset of `start` */
    struct module *module;
    bool is_code;

    /*
     * With `module_table.defers_jit`, a JIT mapping has its process's pid here, and `module` is
     * only a placeholder: machine_locate gives the real one. Otherwise this is 0.
     */
    int32_t deferred_pid;
};

/* Shared by a process's threads. A zeroed one is empty. */
struct address_space {
    /* Sorted and disjoint, in blocks that a fork shares until one side changes them. */
    struct {
        VEC(struct mapping_block *) blocks;
        size_t count;
    } mappings;

    uint64_t generation;    /* a cache key: machine.c gives a new one at each change */
    struct module *program; /* the first file mapped as code since exec, or NULL */
    bool is_from_exec;      /* its exec was recorded, so all its mappings are known */
    size_t users;           /* threads */
};

/*
 * The next three functions add what they allocate to `*room_taken`, in units of one mapping, and
 * subtract what they free. The counter must outlive every space that shares these mappings.
 */

/* As with mmap, `added` replaces whatever it overlaps. Its length must not be 0. */
void address_space_map(struct address_space *space, struct mapping added, size_t *room_taken);

/* Gives `space`, which must be empty, the mappings of `model`. */
void address_space_share(struct address_space *space, const struct address_space *model,
                         size_t *room_taken);
void address_space_clear(struct address_space *space, size_t *room_taken);

/* NULL if nothing is mapped there. Mapping pointers are good until the space changes. */
const struct mapping *address_space_find(const struct address_space *space, uint64_t address);

/* The mapping that holds the address, or else the next one above it; or NULL. */
const struct mapping *address_space_from(const struct address_space *space, uint64_t address);

/* Where the highest mapping ends; 0 if there is none. */
uint64_t address_space_end(const struct address_space *space);

#define address_space_each(item, space)                                   \
    for (const struct mapping *item = address_space_from(space, 0); item; \
         (item) = address_space_from(space, (item)->end))
