/* Prints the threads of a stack dump and their deadlocks, as text or as JSON. */
#pragma once

#include <stdio.h>

#include "feature/stack/thread_list.h"

/* The text shows each distinct stack of a process once, cut at `depth_limit`. JSON cuts none. */
void stack_view_print(struct thread_list *list, uint64_t depth_limit, FILE *out);
void stack_view_write_json(struct thread_list *list, FILE *out);
