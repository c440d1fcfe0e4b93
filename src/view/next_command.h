/*
 * Builds the command lines that perch suggests for a capture. Each runs as printed: it is quoted
 * for the shell, has no placeholder, and repeats the options that found the capture and its names.
 */
#pragma once

#include <stdio.h>

#include "profile/profile.h"
#include "profile/replay.h"

/* Appends " OPTION VALUE", unless `value` is NULL. Without `option`, the value is an operand. */
void next_command_add(struct buffer *line, const char *option, const char *value);

/* Appends -i unless the path is the default, and the options of `sources`, which may be NULL. */
void next_command_add_input(struct buffer *line, const char *path,
                            const struct symbol_sources *sources);

/*
 * Appends `command` and its input. Unless it starts with a program's name, it gets the name of the
 * running program, which is the one that the user is known to have.
 */
void next_command_append(struct buffer *line, const char *command, const struct replay *replay);

/* Appends the filters that the replay was opened with. */
void next_command_add_filters(struct buffer *line, const struct replay *replay);

/* Prints `lead`, the command with its input, `rest` and a newline; for a pipe, nothing. */
void next_command_print(FILE *out, const char *lead, const char *command,
                        const struct replay *replay, const char *rest);

/* Makes `lead` and the command the remedy of `err`. Returns the failure's -errno. */
int next_command_remedy(struct error *err, const char *lead, const char *command,
                        const struct replay *replay);

/* `remote` sets this on the board: what its user types in place of `perch`. */
#define NEXT_COMMAND_REMOTE_VARIABLE "PERCH_TYPED_AS"

/*
 * Prints `lead`, a `line` that measures on the board ("perch record ..."), and a newline. Under
 * `remote` the user sits at the workstation, so the line goes through `remote` too.
 */
void next_command_print_measurement(FILE *out, const char *lead, const char *line);

/* The command that reads this kind of capture: "report", "heap report" and so on. */
const char *next_command_reader(const struct replay *replay);

/* Whether `annotate` can show the function, given its binary. [blocked] or a JIT's it cannot. */
bool next_command_can_annotate(const struct function *function);

/*
 * Prints `lead`, such as "To see why", `colon`, and the command that annotates the function.
 * `lead` gets a remark if the function's binary has not been found.
 */
void next_command_print_annotate(FILE *out, const char *lead, const char *colon,
                                 const struct replay *replay, const struct profile *profile,
                                 const struct series *series, struct module *module,
                                 const char *name);
