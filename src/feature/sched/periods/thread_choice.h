/* The value of --thread: a name, or a TID. */
#pragma once

#include <string.h>

#include "base/number.h"

enum {
    THREAD_NAME_LENGTH = 15 /* the kernel cuts longer ones */
};

/*
 * Returns `choice` as a tid, or 0 if it is not a number. thread_choice_matches compares a number
 * with both the tid and the name.
 */
static inline int32_t thread_choice_tid(const char *choice)
{
    uint64_t tid;

    return number_parse_u64(choice, &tid) && tid <= INT32_MAX ? (int32_t)tid : 0;
}

static inline bool thread_choice_matches(const char *choice, int32_t tid, const char *comm)
{
    return tid &&
           (tid == thread_choice_tid(choice) || strncmp(choice, comm, THREAD_NAME_LENGTH) == 0);
}
