/* Keeps a struct machine (threads and mappings) up to date, and identifies each mapped file. */
#pragma once

#include "record/processes/held_files.h"

/* Set `capture`, `machine` and `symbolizer`, and zero the rest. */
struct tracker {
    struct capture *capture;
    struct machine *machine;
    struct symbolizer *symbolizer;

    /* Called with each synthesized record, once it is applied. May be NULL. */
    void (*announce)(void *context, struct record *record);
    void *context;

    struct mapped_files files;
    struct held_files held;
    struct buffer path, moved_path;
    struct build_id vdso_ids[2]; /* for 64-bit and 32-bit programs */
    struct map fingerprints;     /* by pid, as of the last scan: see process_scan.h */
};

/* Starts the thread of mapped_files_open, with that `copy_budget`. */
int tracker_open(struct tracker *tracker, struct unwinder *unwinder, size_t copy_budget,
                 struct error *err);
void tracker_close(struct tracker *tracker);

/*
 * Adds the kernel's mapping to the machine. With `wants_names`, it adds the kernel's modules too;
 * or, if the kernel hides its addresses, adds a fact to the capture that says so.
 */
void tracker_add_kernel(struct tracker *tracker, bool wants_names);

/* These read /proc. They skip whatever is known already, has ended or may not be read. */
void tracker_add_thread(struct tracker *tracker, int pid, int tid);
void tracker_add_mappings(struct tracker *tracker, int pid, int tid);

/* Adds one entry from maps_list_code, unless that mapping is known already. */
void tracker_add_mapping(struct tracker *tracker, int pid, int tid, const struct maps_entry *entry);

/* Applies a record that perch has made itself, and passes it to `announce`. */
void tracker_synthesize(struct tracker *tracker, struct record record);

/*
 * Applies a kernel record. For a mapping, it waits until the file is open, and rewrites the record
 * to an MMAP2 with the file's identity, valid until the next call. `request` is the queued record's
 * `file_request`, or 0 to open the file now.
 */
int tracker_apply(struct tracker *tracker, struct record *record, uint64_t request,
                  struct error *err);
