/*
 * How a capture stores a heap profile: as three tables of numbers. The Nth sample of
 * HEAP_SITE_EVENT, from 0, has the call stack of site N. The raw data of a HEAP_UPDATE_EVENT sample
 * has changes to rows. docs/reference/capture-format.md has the encoding.
 */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "capture/capture.h"

#define HEAP_SITE_EVENT "heap:site"
#define HEAP_UPDATE_EVENT "heap:update"
#define FACT_HEAP_SAMPLE_BYTES "heap_sample_bytes" /* marks a heap capture; 0 if not sampled */

static inline bool capture_is_of_heap(const struct capture *capture)
{
    return capture_fact(capture, FACT_HEAP_SAMPLE_BYTES);
}

/* Captures store all the numbers below. */
enum heap_table {
    HEAP_SITES = 1,
    HEAP_PROCESSES,
    HEAP_THREADS,
};

/* A site is one call stack in one process. */
enum heap_site_field {
    SITE_ALLOCATIONS,
    SITE_ALLOCATED_BYTES,
    SITE_TEMPORARY, /* blocks freed before the next allocation; 0 with sampling */
    SITE_LIVE_BYTES,
    SITE_LIVE_BLOCKS,
    SITE_PEAK_BYTES, /* live when its process had the most */
    SITE_PEAK_BLOCKS,
    SITE_MAPPED_BYTES, /* anonymous memory from mmap */
    SITE_LEAKED_BYTES, /* as of the last leak scan */
    SITE_LEAKED_BLOCKS,
    SITE_INDIRECT_BYTES, /* reachable only from leaked blocks */
    SITE_INDIRECT_BLOCKS,
    SITE_PROCESS, /* a row of HEAP_PROCESSES */
    HEAP_FIELD_COUNT
};

enum heap_process_field {
    PROCESS_LIVE_BYTES,
    PROCESS_PEAK_BYTES,
    PROCESS_MAPPED_BYTES,
    PROCESS_RSS_BYTES,
    PROCESS_LEAKED_BYTES,
    PROCESS_SCANS, /* leak scans so far */
    PROCESS_FLAGS, /* of the enum below */
    PROCESS_PID,
};

enum {
    PROCESS_IS_ATTACHED = 1,      /* blocks from before the attach are unknown */
    PROCESS_IS_FORKED = 2,        /* inherited blocks count for the parent only */
    PROCESS_SCAN_IS_CAUTIOUS = 4, /* the leak scan took all memory outside blocks as roots */
    PROCESS_SCAN_IS_FINAL = 8,
    PROCESS_IS_REPLACED = 16, /* by an exec */
};

enum heap_thread_field {
    THREAD_STACK_BYTES, /* its deepest use */
    THREAD_STACK_SIZE,  /* 0 for the main thread, whose stack grows */
};

struct heap_row {
    enum heap_table table;
    uint32_t index;
    int64_t changes[HEAP_FIELD_COUNT]; /* to add to the row, by the table's enum of fields */
};

/*
 * Appends a row with the differences between `values` and `written`, or nothing if they are equal.
 * Then copies `values` to `written`. Zero `written` before the row's first call.
 */
void heap_row_encode(enum heap_table table, uint32_t index, const int64_t values[HEAP_FIELD_COUNT],
                     int64_t written[HEAP_FIELD_COUNT], struct buffer *out);

/* False at the end of an update, or if the rest is damaged. */
bool heap_row_decode(struct cursor *update, struct heap_row *row);
