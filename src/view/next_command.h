/*
 * Builds the command lines that perch suggests for a capture. Each runs as printed: it is quoted
 * for the shell, has no placeholder, and repeats the options that found the capture and its names.
 */
#pragma once

#include <stdio.h>

#include "profile/profile.h"
#include "profile/replay.h"

/* Appends " OPTION VALUE", or nothing if `value` is NULL. A NULL `option` makes an operand. */
void next_command_add(struct buffer *line, const char *option, const char *value);

/*
 * Appends "-i PATH", unless `path` is NULL or the default. If `sources` is not NULL, it then
 * appends the options that the user gave for finding symbols, such as --symbols and --sysroot.
 */
void next_command_add_input(struct buffer *line, const char *path,
                            const struct symbol_sources *sources);

/*
 * Appends `command`, such as "report", and the replay's input options. The name of the running
 * program goes first, unless `command` starts with "perch".
 */
void next_command_start(struct buffer *line, const char *command, const struct replay *replay);

/* Appends the filters that the replay was opened with. next_command_start leaves them out. */
void next_command_add_filters(struct buffer *line, const struct replay *replay);

/*
 * Prints `lead`, the text of next_command_start, `rest` and a newline. `rest` is "", or is quoted
 * and starts with a space. Prints nothing unless the capture is a regular file.
 */
void next_command_print(FILE *out, const char *lead, const char *command,
                        const struct replay *replay, const char *rest);

/*
 * Sets the remedy of `err` to `lead` followed by the text of next_command_start. Set the error's
 * cause first. Returns the error's -errno.
 */
int next_command_remedy(struct error *err, const char *lead, const char *command,
                        const struct replay *replay);

/* `remote` sets this on the board, to the words that its user types in place of `perch`. */
#define NEXT_COMMAND_REMOTE_VARIABLE "PERCH_TYPED_AS"

/*
 * Prints `lead`, then `line`, which is a command to run on the board. If the variable above is set,
 * its value replaces the "perch" at the start of `line`.
 */
void next_command_print_measurement(FILE *out, const char *lead, const char *line);

/* The command that reads this kind of capture: "report", "heap report" and so on. */
const char *next_command_reader(const struct replay *replay);

/* Whether the function is named and in a MODULE_FILE. It does not look for the binary. */
bool next_command_can_annotate(const struct function *function);

/*
 * Prints `lead`, such as "To see why", then `separator`, then the command that annotates function
 * `name` with the same filters. If `module` has no binary, a hint of --symbols follows `lead`.
 */
void next_command_print_annotate(FILE *out, const char *lead, const char *separator,
                                 const struct replay *replay, const struct profile *profile,
                                 const struct series *series, struct module *module,
                                 const char *name);
