#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/io/stall.h"
#include "base/text.h"

int error_set(struct error *err, int code, const char *format, ...)
{
    /* Through a copy, since an argument may be the old cause. */
    struct error fresh = {.status = -code};

    FORMAT_ARGUMENTS(fresh.cause, format);
    *err = fresh;
    return -code;
}

int error_os(struct error *err, int code, const char *action_format, ...)
{
    char action[400];

    FORMAT_ARGUMENTS(action, action_format);
    if (code != EBADF || !stall_has_given_up())
        return error_set(err, code ?: EIO, "cannot %s: %s", action, strerror(code ?: EIO));
    error_set(err, code, "cannot %s: it is blocked, and it is time to stop", action);
    return error_remedy(err, "Check the program that should read it, or write to a file with -o.");
}

int error_usage(struct error *err, const char *format, ...)
{
    struct error fresh = {.status = -EINVAL, .is_usage = true};

    FORMAT_ARGUMENTS(fresh.cause, format);
    *err = fresh;
    return -EINVAL;
}

int error_remedy(struct error *err, const char *format, ...)
{
    FORMAT_ARGUMENTS(err->remedy, format);
    return err->status;
}

void error_context(struct error *err, const char *format, ...)
{
    char context[256];
    struct error prefixed;

    FORMAT_ARGUMENTS(context, format);
    error_set(&prefixed, 0, "%s: %s", context, err->cause);
    memcpy(err->cause, prefixed.cause, sizeof(err->cause));
}

static void print_line(const char *lead, const char *separator, const char *text)
{
    fprintf(stderr, "%s%s", lead, separator);
    text_print(stderr, text);
    fputc('\n', stderr);
}

int error_print(const struct error *err)
{
    fflush(stdout);
    print_line(program_invocation_short_name, ": ", err->cause);
    if (err->remedy[0])
        print_line("", "  ", err->remedy);
    return err->is_usage ? 2 : 1;
}

void warning_print(const char *format, ...)
{
    char text[1024];

    FORMAT_ARGUMENTS(text, format);
    print_line(program_invocation_short_name, ": warning: ", text);
}
