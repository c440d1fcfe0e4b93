/* The checks: observers of a heap recording. Release each with free(). */
#pragma once

#include "feature/check/board/findings.h"
#include "profile/timing/caller.h"

struct guard_options {
    string_vec sites;    /* patterns for findings_site_matches. If any, no other site is guarded */
    bool guards_exactly; /* no padding lies between the block and its guard page */
    bool guards_start;   /* the guard page comes before the block, not after it */
};

struct heap_observer *memory_check_create(struct findings *findings,
                                          const struct guard_options *options);
struct heap_observer *lock_check_create(struct findings *findings);
struct heap_observer *race_check_create(struct findings *findings);

/* Goes by the module's name. libpthread and the dynamic loader count too. */
static inline bool is_c_library(const struct module *module)
{
    return name_has_word(module->name, "^libc.so ^libc-2. ^libpthread ^libuClibc ^ld-2. ^ld-linux "
                                       "^ld-musl ^ld-uClibc");
}
