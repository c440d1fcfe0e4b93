/* The files that no output may destroy: the command's inputs, programs and captures. */
#pragma once

#include "base/error.h"

enum output_kind {
    OUTPUT_RESULT,  /* a report, a picture, an export: anything but a capture */
    OUTPUT_CAPTURE, /* private to its owner; it may replace a capture, which stays as FILE.old */
};

/*
 * These mark a file as an input of this command. It is known by its inode, so any other path to it
 * is protected too. They ignore all but non-empty regular files. Any thread may call them.
 */
void protect_input(int fd);
void protect_input_at(const char *path);

/*
 * Returns a usage error if `path` is an input or a program. For OUTPUT_RESULT, it also refuses a
 * capture.
 */
int protected_files_check(const char *path, enum output_kind kind, struct error *err);
