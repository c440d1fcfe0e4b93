/* The value of --thread: a name, or a TID. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    THREAD_NAME_LENGTH = 15 /* the kernel cuts longer ones */
};

/* The tid, or 0 if `choice` is no number. A number also matches a thread that has it as a name. */
int32_t thread_choice_tid(const char *choice);
bool thread_choice_matches(const char *choice, int32_t tid, const char *comm);
