/*
 * The options of perch's commands, which perch-host does not link. `make remote-syntax` writes them
 * to assets/board_syntax.txt, and a test keeps that file current. It has a line for each command:
 *
 *   NAME:[runs] [LETTER,]OPTION[=|+|?CHOICES]...
 *
 * `runs` marks a command whose first operand ends its options. An option takes no value, a value
 * (=), a value and the numbers after it (+), or an optional value (?).
 */
#pragma once

#include "base/arena.h"
#include "cli/options.h"

struct board_syntax {
    const char *name;  /* "" if perch has no such command */
    size_t name_words; /* 1 or 2 */
    bool runs_command;
    VEC(struct option_spec) options; /* with letter, name and kind, and any choices in `value` */
    struct arena arena;
};

/* Loads the options of the command that `words` start with. Give at least one word, then NULL. */
void board_syntax_init(struct board_syntax *syntax, const char *const *words);
void board_syntax_free(struct board_syntax *syntax);

/* Both return NULL for an unknown option. `name` has no dashes, and may be a unique prefix. */
const struct option_spec *board_syntax_letter(const struct board_syntax *syntax, char letter);
const struct option_spec *board_syntax_name(const struct board_syntax *syntax, const char *name,
                                            size_t length);

/*
 * Returns how many of the words after an option, `next`, are its values. Pass `is_joined` as true
 * if the option's own word holds a value, as in -oFILE.
 */
size_t board_syntax_count_values(const struct option_spec *option, bool is_joined,
                                 const char *const *next);
