/* The tables of a bash completion. The function that reads them is completion.bash. */
#include <ctype.h>

#include "describe.h"

/* Prints "COMMAND:SPELLING) values=...;;" for an option that takes a value. */
static void print_values(const struct command *command, const struct option_spec *spec,
                         const char *value, FILE *out)
{
    fprintf(out, "    '%s:--%s'", command->name, spec->name);
    if (spec->letter)
        fprintf(out, " | '%s:-%c'", command->name, spec->letter);
    fputs(") echo '", out);
    for (; spec->kind == OPTION_CHOICE && *value; value++)
        fputc(*value == '|' ? ' ' : *value, out);
    fputs("' ;;\n", out);
}

/* Prints "COMMAND:operand) ...;;" if its operands start with a choice: "[cpu|mem|GLOB] ...". */
static void print_operands(const struct command *command, FILE *out)
{
    const char *next = command->operands;

    if (!next || *next != '[' || next[strcspn(next, "|]")] != '|')
        return;
    fprintf(out, "    '%s:operand') echo '", command->name);
    while (*next++ != ']') {
        int length = (int)strcspn(next, "|]");

        if (islower((unsigned char)*next))
            fprintf(out, "%.*s ", length, next);
        next += length;
    }
    fputs("' ;;\n", out);
}

static void print_value_table(const struct program *program, FILE *out)
{
    fprintf(out, "_%s_values() {\n    case $1 in\n", program->name);
    for (const struct command *const *command = program->commands; *command; command++) {
        const char *value = NULL;

        print_operands(*command, out);
        options_each (spec, group, (*command)->options) {
            if (spec->help)
                value = spec->value;
            if (value && spec->kind != OPTION_OPTIONAL)
                print_values(*command, spec, value, out);
        }
    }
    fputs("    *) return 1 ;;\n    esac\n}\n\n", out);
}

static void print_option_table(const struct program *program, FILE *out)
{
    fprintf(out, "_%s_options() {\n    case $1 in\n", program->name);
    for (const struct command *const *command = program->commands; *command; command++) {
        fprintf(out, "    '%s') echo '", (*command)->name);
        options_each (spec, group, (*command)->options)
            fprintf(out, "--%s ", spec->name);
        fputs("--help' ;;\n", out);
    }
    fputs("    *) return 1 ;;\n    esac\n}\n\n", out);
}

void completion_print(const struct program *program, FILE *out)
{
    fprintf(out, "_%s_commands() {\n", program->name);
    for (const struct command *const *command = program->commands; *command; command++)
        fprintf(out, "    echo '%s'\n", (*command)->name);
    fputs("}\n\n", out);
    print_option_table(program, out);
    print_value_table(program, out);
    fprintf(out, "_%s() {\n    _perch_complete _%s\n}\n\n", program->name, program->name);
    fprintf(out, "complete -o bashdefault -o default -F _%s %s\n\n", program->name, program->name);
}
