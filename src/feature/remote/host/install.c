/*
 * The scripts need a POSIX shell with uname, mkdir, chmod, mv and rm. The program travels as printf
 * commands: cat would read to the end of the session, and `head -c` is often not built in.
 * BusyBox may lack `command` and `type`, so a tool is looked for by running it without arguments.
 */
#include "feature/remote/host/install.h"

#include <unistd.h>

#include "arch/arch.h"
#include "base/io/file.h"
#include "base/memory.h"
#include "base/text.h"

#define PROGRAM_SIZE_LIMIT (64 * MIB)
#define ANSWER "perch-remote "

enum {
    BYTES_A_LINE = 2048,
    MOST_STRAY_LINES = 10000
};

/* As shell words. Memory comes first, to spare the board's flash. */
static const char *const usual_places[] = {"/tmp",     "/run",      "/dev/shm",
                                           "/var/tmp", "\"$HOME\"", "/data/local/tmp"};

/* Shell functions for the steps below. is_ours keeps another user from swapping the program. */
static const char prologue[] =
    "say() { printf '\\n" ANSWER "%s\\n' \"$*\"; }\n"
    "at() { folder=$1/perch-${LOGNAME:-$USER}; perch=$folder/perch; new=$perch.$$; }\n"
    "is_ours() { [ -d \"$folder\" ] && [ ! -L \"$folder\" ] && [ -O \"$folder\" ]; }\n"
    "is_same() { \"$1\" tether --is \"$identity\" </dev/null >/dev/null; }\n"
    "is_there() { at \"$1\"; is_ours && is_same \"$perch\" 2>/dev/null; }\n"
    "put() { [ \"$full\" ] || printf \"$1\" 2>/dev/null >>\"$new\" || full=yes; }\n"
    "give_up() { say \"$1\"; rm -f \"$new\"; } 2>/dev/null\n"
    "prepare() {\n"
    "    at \"$1\"; full=\n"
    "    for tool in mkdir chmod mv rm; do\n"
    "        $tool </dev/null >/dev/null\n"
    "        [ $? != 127 ] || { say \"the board has no $tool\"; return; }\n"
    "    done\n"
    "    [ -d \"$1\" ] || { say 'there is no such folder'; return; }\n"
    "    [ -e \"$folder\" ] || mkdir -m 700 \"$folder\" || { say 'it is not writable'; return; }\n"
    "    is_ours || { say \"$folder belongs to someone else\"; return; }\n"
    "    rm -f \"$perch\".*\n"
    "    echo '#!/bin/sh' >\"$new\" || { give_up 'it is full or not writable'; return; }\n"
    "    chmod 700 \"$folder\" \"$new\" && \"$new\" ||\n"
    "        { give_up 'programs may not run from it'; return; }\n"
    "    : >\"$new\"; say ready\n"
    "} 2>/dev/null\n"
    "finish() {\n"
    "    [ \"$full\" ] && { give_up 'it is full'; return; }\n"
    "    is_same \"$new\" || { give_up 'the copy does not run'; return; }\n"
    "    mv -f \"$new\" \"$perch\" && say ready || give_up 'the copy cannot be renamed'\n"
    "}\n"
    "say \"$(uname -m)\"\n";

struct installer {
    struct link *link;
    string_vec places;
    struct buffer program;
    struct buffer script;
    const char *answer; /* to the last script; good until the link is used again */
};

/* Sends the script, and reads its answer. Other lines, as from a login script, are skipped. */
static int ask(struct installer *installer, struct error *err)
{
    struct link *link = installer->link;
    int status = link_write(link, installer->script.bytes, installer->script.size, err);

    installer->script.size = 0;
    for (int stray = 0; !status && stray < MOST_STRAY_LINES; stray++) {
        status = link_read_line(link, &installer->answer, err);
        if (!status && text_starts_with(installer->answer, ANSWER)) {
            installer->answer += strlen(ANSWER);
            return 0;
        }
    }
    return status ?: error_set(err, EPROTO, "%s prints without end", link->options->destination);
}

/* perch-host lies in bin/ of an installation, or in host/ of a build. */
static int read_program_for(const char *machine, struct buffer *program, struct error *err)
{
    const char *target = arch_build_for(machine);

    if (!target) {
        error_set(err, ENOEXEC, "there is no perch for a board whose `uname -m` is '%s'", machine);
        return error_remedy(
            err, "It runs on aarch64, armv7 and x86_64. Name another build with --perch.");
    }

    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);

    if (!self)
        return error_os(err, errno, "find perch-host's own folder");

    int folder = (int)(path_name(self) - self);
    AUTO_FREE char *installed = string_format("%.*s../lib/perch/%s/perch", folder, self, target);
    AUTO_FREE char *built = string_format("%.*s../%s/perch", folder, self, target);
    int status =
        file_read(access(built, F_OK) == 0 ? built : installed, PROGRAM_SIZE_LIMIT, program, err);

    if (status == -ENOENT)
        error_remedy(err, "Run `make %s`, or name the board's perch with --perch FILE.", target);
    return status;
}

static void append_printf_format(struct buffer *script, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        bool is_plain = bytes[i] >= ' ' && bytes[i] <= '~' && !strchr("'\\%-", bytes[i]);
        bool precedes_digit = i + 1 < size && bytes[i + 1] >= '0' && bytes[i + 1] <= '7';

        buffer_print(script, is_plain ? "%c" : precedes_digit ? "\\%03o" : "\\%o", bytes[i]);
    }
}

/* The answer becomes "ready", or why that place will not do. */
static int copy_to(struct installer *installer, const char *place, struct error *err)
{
    const struct buffer *program = &installer->program;
    struct buffer *script = &installer->script;

    buffer_print(script, "prepare %s\n", place);

    int status = ask(installer, err);

    if (status < 0 || strcmp(installer->answer, "ready") != 0)
        return status;
    text_print_line(stderr, "perch-host: copying perch (%s) to %s on the board",
                    format_size(program->size).text, place);
    for (size_t done = 0; done < program->size; done += BYTES_A_LINE) {
        buffer_print(script, "put '");
        append_printf_format(script, program->bytes + done,
                             MIN(program->size - done, BYTES_A_LINE));
        /* The dot shows that a slow board is alive, so that the link does not time out. */
        buffer_print(script, "'; printf .\n");
    }
    buffer_print(script, "finish\n");
    return ask(installer, err);
}

static int copy(struct installer *installer, struct error *err)
{
    AUTO_FREE struct buffer refusals = {0};

    vec_each (place, &installer->places) {
        int status = copy_to(installer, *place, err);

        if (status || strcmp(installer->answer, "ready") == 0)
            return status;
        buffer_print(&refusals, "%s%s: %s", refusals.size ? "; " : "", *place, installer->answer);
    }
    error_set(err, EACCES, "no place on the board for perch (%s)", buffer_text(&refusals));
    return error_remedy(err,
                        "Name a folder with --place DIR that has %s free and lets programs run.",
                        format_size(installer->program.size).text);
}

static int find_or_copy(struct installer *installer, bool may_use_path, struct error *err)
{
    struct buffer *script = &installer->script;

    buffer_print(script, "identity=%s; perch=perch\n%s", program_identity(&installer->program).text,
                 may_use_path ? "is_same perch 2>/dev/null" : "false");
    vec_each (place, &installer->places)
        buffer_print(script, " || is_there %s", *place);
    buffer_print(script, " && say ready || say absent\n");

    int status = ask(installer, err);

    return status < 0 || strcmp(installer->answer, "ready") == 0 ? status : copy(installer, err);
}

int install_tether(struct link *link, const struct install_options *options, struct error *err)
{
    struct installer installer = {.link = link, .answer = ""};
    AUTO_FREE struct buffer chosen_place = {0};

    if (options->place) {
        text_append_shell_word(&chosen_place, options->place);
        vec_push(&installer.places, buffer_text(&chosen_place));
    }
    for (size_t i = 0; !options->place && i < COUNT_OF(usual_places); i++)
        vec_push(&installer.places, usual_places[i]);
    buffer_print(&installer.script, "%s", prologue);

    int status = ask(&installer, err);

    if (!status)
        status = options->program
                     ? file_read(options->program, PROGRAM_SIZE_LIMIT, &installer.program, err)
                     : read_program_for(installer.answer, &installer.program, err);
    status = status ?: find_or_copy(&installer, !options->place, err);
    buffer_print(&installer.script, "exec \"$perch\" tether\n");
    status = status ?: ask(&installer, err);
    buffer_free(&installer.program);
    buffer_free(&installer.script);
    vec_free(&installer.places);
    return status;
}
