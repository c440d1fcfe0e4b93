/* Sums system calls by name and by file. The rows' names belong to the syscall_reader. */
#pragma once

#include "feature/trace/descriptors.h"
#include "feature/trace/syscall.h"

#define UNKNOWN_FILE "[unknown]"

/* The calls of a row that had one stack, or one error. */
struct row_part {
    bool is_error;
    uint32_t id; /* of the stack, or the error's code */
    uint64_t calls;
    uint64_t total_ns;
};

/* Sums the calls that moved at least one byte. */
struct transfers {
    uint64_t calls;
    uint64_t bytes;
    uint64_t largest; /* the most bytes in one call */
};

struct summary_row {
    const char *name; /* not clean text */
    uint32_t serial;  /* unique in the summary; a key of `part_places` */
    uint64_t calls, errors, unfinished, total_ns, max_ns;
    VEC(struct row_part) parts; /* once finished: errors by count, then stacks by time */

    /* Only for files. */
    struct transfers read, written;
    uint64_t full_reads; /* reads that got all the bytes that they asked for */
    uint64_t uncounted;  /* calls that do not tell how many bytes they moved */
    uint64_t opens, syncs, sync_ns;
};

typedef VEC(struct summary_row) row_vec;

/* A zeroed one is empty. */
struct syscall_summary {
    row_vec syscalls; /* indexed by name_id; finishing sorts both of these by total time */
    row_vec files;
    uint64_t calls, errors, preempted_ns;
    uint64_t unsound; /* calls near lost events: in `calls`, but with no time, result or file */

    VEC(uint32_t) row_of_file; /* by file number: the index in `files` plus one, or 0 */
    struct map part_places;
    uint32_t row_count;
};

/* The `take` of a syscall_reader. `context` is a struct syscall_summary. */
void syscall_summary_take(void *context, const struct syscall *call);

/* Call it once, after the last call. Names the files, merges those of one name, and sorts. */
void syscall_summary_finish(struct syscall_summary *summary, const struct file_list *files);
void syscall_summary_free(struct syscall_summary *summary);
