/*
 * Safe replacement of output files. Output goes to a draft, which replaces the old file at the
 * commit. An OUTPUT_RESULT keeps the old file's mode and owner. Symbolic links are followed and
 * kept. "-", a pipe or a device is a stream, and is written directly. So is /dev/stdout or
 * the like; but if that is a regular file, an OUTPUT_CAPTURE replaces it as usual.
 */
#pragma once

#include "base/cleanup.h"
#include "base/io/protected_files.h"

/* A zeroed one is closed. It must not move while it is open. */
struct staged_file {
    const char *name; /* for messages */
    enum output_kind kind;
    int fd; /* write here, even after the commit; staged_file_close closes it */
    bool is_stream;

    char *target; /* the path after its links; NULL for a stream, and after the commit */
    char *draft;  /* the draft's path; NULL if the draft is nameless, and so must be copied */
    struct cleanup cleanup;
    struct staged_file *next;
};

/*
 * "-" is standard output. Close `file` even if this fails. Fatal signals that have no handler get
 * one, which removes the drafts.
 */
int staged_file_open(struct staged_file *file, const char *path, enum output_kind kind,
                     struct error *err);

/*
 * Puts the draft in the target's place, and an older capture at FILE.old. Does nothing for a
 * stream, or a second time. Fails if base/io/protected_files.h now protects the target.
 */
int staged_file_commit(struct staged_file *file, struct error *err);

/* Discards a draft that was not committed. */
void staged_file_close(struct staged_file *file);

/* Checks, before long work, that a result can be written to `path`. NULL and "-" pass. */
int staged_file_check(const char *path, struct error *err);
