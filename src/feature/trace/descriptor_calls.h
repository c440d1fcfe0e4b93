/* Applies system calls to a descriptor table, and finds the file that each call uses. */
#pragma once

#include "feature/trace/descriptors.h"
#include "feature/trace/syscall.h"

/* Call it once `call` has its arguments. Sets `file` and `source_file` from them. */
void descriptor_calls_enter(struct file_list *files, struct descriptor_table *table,
                            struct syscall *call);

/* Call it once `call` has its result and end. May set `call->file`, and may replace `*table`. */
void descriptor_calls_exit(struct file_list *files, struct descriptor_table **table,
                           struct syscall *call);

/*
 * Gives a new thread or process its table. *child becomes `parent` itself if the two share
 * descriptors, and otherwise a copy. `call` is the system call that the parent is in, or NULL.
 */
void descriptor_calls_fork(struct descriptor_table *parent, const struct syscall *call,
                           bool is_thread, uint64_t time, struct descriptor_table **child);

/*
 * Names the file of `fd` after `link`, the text of its /proc link, which was read during `time`.
 * Does nothing if `fd` may have changed since `time` began.
 */
void descriptor_calls_see_link(struct file_list *files, struct descriptor_table *table, int32_t fd,
                               const char *link, bool survives_exec, struct interval time);
