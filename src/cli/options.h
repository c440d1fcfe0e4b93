/* Command-line options, as tables. The parser, --help, man pages and completion all read them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "base/vec.h"

/* The comments give the type of the field that each kind fills. A string_vec must start empty. */
enum option_kind {
    OPTION_FLAG,    /* bool, set */
    OPTION_CLEAR,   /* bool, cleared */
    OPTION_REPEAT,  /* int, one more each time: -d -d */
    OPTION_IGNORED, /* no field: a flag of perf's that asks for perch's default */
    OPTION_STRING,  /* const char * */
    OPTION_STRINGS, /* string_vec, repeatable */
    OPTION_PIDS,    /* string_vec: the value, and the numbers after it, as from $(pidof app) */
    /*
     * string_vec that qualifies the option in the row above, as --filter qualifies -e. Item N
     * belongs to that option's value N. If that value has no qualifier, the item is NULL or lies
     * past the end.
     */
    OPTION_QUALIFIER,
    OPTION_U64,      /* uint64_t */
    OPTION_DOUBLE,   /* double */
    OPTION_PERCENT,  /* double, from 0 to 100 */
    OPTION_SIZE,     /* uint64_t bytes */
    OPTION_DURATION, /* uint64_t nanoseconds */
    OPTION_CPUS,     /* struct cpu_list */
    OPTION_CHOICE,   /* int or enum: the word's index in the row's `value`, "total|max" */
    /*
     * const char *, for an optional value, as in -g and -g caller; "" without one. The next word is
     * the value only if its part before any comma is one of the row's `value`, "a|b".
     */
    OPTION_OPTIONAL,
};

/*
 * One option. A table of them ends with a zeroed row. Shared code finds three options by name:
 * "output", "duration" (an OPTION_DURATION) and "sysroot" (in a struct symbol_sources). Any other
 * OPTION_STRING with FILE in its `value` names an input, which no output may overwrite.
 */
struct option_spec {
    char letter;      /* or 0; -h is reserved */
    const char *name; /* required; without the dashes */
    enum option_kind kind;
    unsigned offset;   /* of the field, in the table's own struct */
    const char *value; /* the value's name in the help; NULL only if it takes no value */
    const char *help;  /* NULL if this is an alias of the row above */
};

/* What --format chooses. Text is the default. */
enum output_format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_CSV,
    FORMAT_PROMETHEUS,
};

/* The formats that a command may offer, in the order of the enum. */
#define TEXT_OR_JSON "text|json"
#define ALL_FORMATS TEXT_OR_JSON "|csv|prometheus"

/* The row of --format, for the enum output_format at `offset`. */
#define FORMAT_OPTION(offset, formats)                               \
    {                                                                \
        0, "format", OPTION_CHOICE, offset, formats, "what to print" \
    }

/*
 * A table of options, and the offset in the command's settings of the struct that it fills.
 * Commands share tables this way. A list of groups ends with a zeroed row.
 */
struct option_group {
    const struct option_spec *specs;
    size_t offset;
};

/*
 * Fills `settings` from the arguments after argv[0], without copying strings. Moves the operands to
 * argv[1] onwards, ends them with NULL, and returns their number or -errno. With `stop_at_operand`,
 * the first operand ends the options. -h or --help always ends them, and sets `*wants_help`. Call
 * options_free even if this fails.
 */
int options_parse(const struct option_group *groups, bool stop_at_operand, int argc, char **argv,
                  void *settings, bool *wants_help, struct error *err);
void options_free(const struct option_group *groups, void *settings);

/* The field of `settings` that the option of this name fills, or NULL. */
void *options_find_field(const struct option_group *groups, void *settings, const char *name);

#define options_each(spec, group, groups)                                                   \
    for (const struct option_group *group = (groups); (group) && (group)->specs; (group)++) \
        for (const struct option_spec *spec = (group)->specs; (spec)->name; (spec)++)
