/* The value of --thread: a name, or a TID. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    THREAD_NAME_LENGTH = 15 /* the kernel cuts longer ones */
};

/* 0 unless `choice` is a number. A number still matches a thread of that name too. */
int32_t thread_choice_tid(const char *choice);
bool thread_choice_matches(const char *choice, int32_t tid, const char *comm);
