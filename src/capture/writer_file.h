/* Where a capture goes. A file takes an older capture's place only when it is committed. */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"

/* It must not move while it is open. */
struct writer_file {
    const char *name; /* for messages */
    int fd;
    bool is_stream;
    char *final_path;
    char *temporary_path; /* NULL once committed */
    struct cleanup cleanup;
};

/* Close it also when this fails. */
int writer_file_open(struct writer_file *file, const char *path, struct error *err);
int writer_file_commit(struct writer_file *file, struct error *err);

/* Describes a failed write, with its remedy. Returns -code. */
int writer_file_error(const struct writer_file *file, int code, struct error *err);

void writer_file_close(struct writer_file *file);
