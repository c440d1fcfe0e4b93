/* Keeps a machine in step with this system, and gives each mapping its file's identity. */
#pragma once

#include "capture/machine.h"
#include "record/mapped_files.h"
#include "symbols/symbolizer.h"

/* Set the first three fields, which outlive it, and zero the rest. */
struct tracker {
    struct capture *capture;
    struct machine *machine;
    struct symbolizer *symbolizer;
    bool is_urgent; /* see struct source_options */

    struct mapped_files files;
    struct buffer path;
    struct build_id vdso_ids[2]; /* for 64-bit and 32-bit programs */
};

void tracker_init(struct tracker *tracker);
void tracker_free(struct tracker *tracker);

/* Maps the kernel and its modules, and loads their names. Adds a fact if those are hidden. */
void tracker_add_kernel(struct tracker *tracker, bool wants_names);

/* From /proc. What has ended or may not be read is left out. */
void tracker_add_thread(struct tracker *tracker, int pid, int tid);
void tracker_add_mappings(struct tracker *tracker, int pid, int tid);

void tracker_name_thread(struct tracker *tracker, int pid, int tid, const char *name);

/*
 * Applies a record of the kernel's. A mapping is rewritten to carry its identity, and then points
 * into the tracker until the next call. `file` is what the reader thread opened for it, or NULL.
 */
int tracker_apply(struct tracker *tracker, struct record *record, struct mapped_file *file,
                  struct error *err);
