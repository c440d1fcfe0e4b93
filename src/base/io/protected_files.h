/* The files that no output may destroy: the command's inputs, programs and captures. */
#pragma once

#include "base/error.h"

enum output_kind {
    OUTPUT_RESULT,  /* a report, a picture, an export: anything but a capture */
    OUTPUT_CAPTURE, /* private to its owner; it may replace a capture, which stays as FILE.old */
};

/* Marks a non-empty regular file as this command's input, by inode. Any thread may call these. */
void protect_input(int fd);
void protect_input_at(const char *path);

/* Gives a usage error if `path` is an input, a program or, for OUTPUT_RESULT, a capture. */
int protected_files_check(const char *path, enum output_kind kind, struct error *err);
