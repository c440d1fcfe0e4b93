#include "cli/help.h"

#include "base/text.h"

enum {
    HELP_COLUMN = 28,
    SUMMARY_COLUMN = 19
};

/* Prints `term`, then `text` from `column` on, broken at spaces. */
static void print_entry(FILE *out, const char *term, int column, const char *text)
{
    int used = fprintf(out, "  %s", term);

    if (used + 2 > column) {
        fputc('\n', out);
        used = 0;
    }
    fprintf(out, "%*s", column - used, "");
    text_print_wrapped(out, text, (size_t)column);
}

static void print_topic(const struct program *program, enum command_topic topic,
                        const char *first_word, FILE *out)
{
    static const char *const headings[TOPIC_COUNT] = {
        [TOPIC_MEASURE] = "Measure",
        [TOPIC_READ] = "Read results",
        [TOPIC_BOARD] = "The board",
    };
    bool has_heading = false;

    for (const struct command *const *command = program->commands; *command; command++) {
        if ((*command)->topic != topic ||
            (first_word && !text_starts_with((*command)->name, first_word)))
            continue;
        if (!has_heading)
            fprintf(out, "\n%s:\n", headings[topic]);
        has_heading = true;
        print_entry(out, (*command)->name, SUMMARY_COLUMN, (*command)->summary);
    }
}

void help_print_commands(const struct program *program, const char *first_word, FILE *out)
{
    fprintf(out, "%s: %s\n\nUsage: %s COMMAND [OPTIONS]\n", program->name, program->summary,
            program->name);
    for (enum command_topic topic = 0; topic < TOPIC_COUNT; topic++)
        print_topic(program, topic, first_word, out);
    fprintf(out, "\n`%s COMMAND --help` gives its options and examples.\n", program->name);
}

void help_append_spellings(const struct option_spec *spec, struct buffer *text)
{
    const struct option_spec *spelling = spec;

    do {
        if (spelling != spec)
            buffer_print(text, ", ");
        if (spelling->letter)
            buffer_print(text, "-%c, ", spelling->letter);
        buffer_print(text, "--%s", spelling->name);
        spelling++;
    } while (spelling->name && !spelling->help);
    if (spec->value)
        buffer_print(text, spec->kind == OPTION_OPTIONAL ? " [%s]" : " %s", spec->value);
}

static void print_options(const struct command *command, FILE *out)
{
    fputs("\nOptions:\n", out);
    options_each (spec, group, command->options) {
        AUTO_FREE struct buffer term = {0};

        if (!spec->help)
            continue;
        buffer_put_text(&term, spec->letter ? "" : "    ");
        help_append_spellings(spec, &term);
        print_entry(out, buffer_text(&term), HELP_COLUMN, spec->help);
    }
    print_entry(out, "-h, --help", HELP_COLUMN, "show this text");
}

void help_print_command(const struct program *program, const struct command *command, FILE *out)
{
    const char *description = command->description ?: command->summary;

    fprintf(out, "Usage: %s %s [OPTIONS]%s%s\n\n%s%s", program->name, command->name,
            command->operands ? " " : "", command->operands ?: "", description,
            text_ends_with(description, "\n") ? "" : "\n");
    print_options(command, out);
    fputs(command->examples ? "\nExamples:\n" : "", out);
    text_print_prefixed(out, "  ", command->examples ?: "");
}
