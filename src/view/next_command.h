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
 * Appends -i, unless `path` is NULL or the default; then the options that gave `sources`, if any.
 */
void next_command_add_input(struct buffer *line, const char *path,
                            const struct symbol_sources *sources);

/*
 * Appends `command`, such as "report", and the replay's input options. The name of the running
 * program goes first, unless `command` starts with "perch".
 */
void next_command_append(struct buffer *line, const char *command, const struct replay *replay);

/* Appends the filters that the replay was opened with. */
void next_command_add_filters(struct buffer *line, const struct replay *replay);

/* Prints `lead`, the command with its input, `rest` and a newline; nothing if input is a pipe. */
void next_command_print(FILE *out, const char *lead, const char *command,
                        const struct replay *replay, const char *rest);

/* Makes `lead` and the command the remedy of `err`, which has its cause. Returns its -errno. */
int next_command_remedy(struct error *err, const char *lead, const char *command,
                        const struct replay *replay);

/* `remote` sets this on the board, to the words that its user types in place of `perch`. */
#define NEXT_COMMAND_REMOTE_VARIABLE "PERCH_TYPED_AS"

/*
 * Prints `lead`, a command `line` for the board ("perch record ..."), and a newline. If the
 * variable above is set, its value replaces "perch".
 */
void next_command_print_measurement(FILE *out, const char *lead, const char *line);

/* The command that reads this kind of capture: "report", "heap report" and so on. */
const char *next_command_reader(const struct replay *replay);

/* Whether `annotate` can show the function, given its binary: a named one in a MODULE_FILE. */
bool next_command_can_annotate(const struct function *function);

/*
 * Prints `lead`, such as "To see why", then `colon`, then the command that annotates function
 * `name`. If the binary of `module` was not found, a reminder of --symbols follows `lead`.
 */
void next_command_print_annotate(FILE *out, const char *lead, const char *colon,
                                 const struct replay *replay, const struct profile *profile,
                                 const struct series *series, struct module *module,
                                 const char *name);
