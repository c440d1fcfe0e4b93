/*
 * A failure, described where the facts are known. Functions that can fail return 0 or -errno and
 * fill the caller's error; the command prints it once.
 */
#pragma once

#include <errno.h>
#include <stdbool.h>

#include "base/macros.h"

struct error {
    char cause[512];
    char remedy[512]; /* empty when there is none */
    int status;       /* -errno */
    bool is_usage;    /* the command line is at fault: exit status 2 */
};

/* Returns -code. This, error_os and error_usage replace all of `err`, the remedy included. */
int error_set(struct error *err, int code, const char *format, ...) PRINTF_LIKE(3);

/* Sets the cause to "cannot ACTION: strerror(code)". Returns -code, or -EIO for a code of 0. */
int error_os(struct error *err, int code, const char *action_format, ...) PRINTF_LIKE(3);

/* Sets the cause and `is_usage`. Returns -EINVAL. */
int error_usage(struct error *err, const char *format, ...) PRINTF_LIKE(2);

/* Sets or replaces the remedy, after the cause has been set. Returns `err->status`. */
int error_remedy(struct error *err, const char *format, ...) PRINTF_LIKE(2);

/* Puts "CONTEXT: " before the cause. */
void error_context(struct error *err, const char *format, ...) PRINTF_LIKE(2);

/* Prints to standard error. Returns the exit status: 2 for a usage error, or else 1. */
int error_print(const struct error *err);

/* Prints "PROGRAM: warning: TEXT" and a newline to standard error, as clean text. */
void warning_print(const char *format, ...) PRINTF_LIKE(1);
