/* The options that choose system calls. The caller must apply `least_ns` and `only_failures`. */
#pragma once

#include "arch/arch.h"
#include "cli/options.h"

/* A zeroed one chooses every call. */
struct syscall_choice {
    string_vec names;       /* each -e: globs with commas between; a leading ! excludes them */
    const char *least_time; /* as typed */
    bool only_failures;

    uint64_t least_ns; /* set by syscall_choice_check */
};

/* Option tables that fill struct syscall_choice. */
extern const struct option_spec syscall_name_options[];    /* -e */
extern const struct option_spec syscall_outcome_options[]; /* --min-duration, --failure */

/*
 * Parses `least_time`, which needs a unit. Fails too if a pattern matches no call of the kernel's
 * architecture; with a NULL `kernel`, any pattern passes.
 */
int syscall_choice_check(struct syscall_choice *choice, const struct arch_ops *kernel,
                         struct error *err);

bool syscall_choice_takes_name(const struct syscall_choice *choice, const char *name);

/*
 * A call's index is normally its number. ARM's private calls are the exception: call 0xf0000 + N
 * has the index SYSCALL_FIRST_PRIVATE + N.
 */
enum {
    SYSCALL_FIRST_PRIVATE = 1024,
    SYSCALL_NUMBER_COUNT = SYSCALL_FIRST_PRIVATE + 8,
};

/* For going through all calls: the name at an `index` below SYSCALL_NUMBER_COUNT, or NULL. */
const char *syscall_name_at(const struct arch_ops *kernel, bool is_compat, uint32_t index);
