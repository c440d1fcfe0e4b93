#include "cli/program.h"

#include <unistd.h>

#include "base/io/output.h"
#include "base/io/protected_files.h"
#include "base/io/stall.h"
#include "base/text.h"
#include "capture/format/reader.h"
#include "cli/help.h"
#include "cli/symbol_defaults.h"

static size_t first_word_length(const char *name)
{
    return strcspn(name, " _");
}

static bool first_word_is(const char *name, const char *word)
{
    return strlen(word) == first_word_length(name) && text_starts_with(name, word);
}

/* Returns how many words the command `name` has (1 or 2) if `words` start with it, or else 0. */
static int match_name(const char *name, char **words)
{
    if (!name || !first_word_is(name, words[0]))
        return 0;
    name += first_word_length(name);
    if (!*name)
        return 1;
    return words[1] && strcmp(name + 1, words[1]) == 0 ? 2 : 0;
}

/* The longest name wins: `stat report` over `stat`. */
static const struct command *find_command(const struct program *program, char **words, int *length)
{
    const struct command *found = NULL;

    *length = 0;
    for (const struct command *const *command = program->commands; *command; command++) {
        int matched = match_name((*command)->name, words) ?: match_name((*command)->alias, words);

        if (matched > *length) {
            found = *command;
            *length = matched;
        }
    }
    return found;
}

static bool is_family(const struct program *program, const char *word)
{
    for (const struct command *const *command = program->commands; *command; command++) {
        if (first_word_is((*command)->name, word))
            return true;
    }
    return false;
}

static bool is_peer_command(const struct program *program, char **words)
{
    for (const char *const *name = program->peer_commands; *name; name++) {
        if (match_name(*name, words))
            return true;
    }
    return false;
}

static int refer_to_peer(const struct program *program, char **words, struct error *err)
{
    AUTO_FREE struct buffer line = {0};

    buffer_put_text(&line, program->peer_name);
    for (; *words; words++)
        text_add_shell_word(&line, *words);
    error_usage(err, "this command belongs to %s", program->peer_name);
    return error_remedy(err, "On %s, run: %s", program->peer_place, buffer_text(&line));
}

static bool asks_for_help(const char *word)
{
    return strcmp(word, "help") == 0 || strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static int refuse_command(const struct program *program, char **words, bool wants_help,
                          struct error *err)
{
    if (is_peer_command(program, words))
        return refer_to_peer(program, words, err);

    bool in_family = is_family(program, words[0]);

    if (in_family && (!words[1] || words[1][0] == '-')) {
        wants_help |= words[1] && asks_for_help(words[1]);
        help_print_commands(program, words[0], wants_help ? stdout : stderr);
        return wants_help ? 0 : 2;
    }

    AUTO_FREE char *typed =
        in_family ? string_format("%s %s", words[0], words[1]) : string_copy(words[0]);
    struct suggestion suggestion = {.typed = typed};

    for (const struct command *const *command = program->commands; *command; command++)
        suggestion_offer(&suggestion, (*command)->name);
    error_usage(err, "unknown command '%s'", typed);
    if (suggestion.best)
        return error_remedy(err, "Did you mean `%s %s`?", program->name, suggestion.best);
    return error_remedy(err, "`%s --help` lists the commands.", program->name);
}

static int refuse_operand(const struct command *command, const char *word, struct error *err)
{
    int status = error_usage(err, "%s does not take '%s'", command->name, word);

    if (command->topic == TOPIC_READ && capture_is_at(word))
        error_remedy(err, "Name a capture with -i.");
    return status;
}

/* Protects standard input, the FILE options, and the files that a measured command is given. */
static void protect_inputs(const struct command *command, const struct invocation *call)
{
    protect_input(STDIN_FILENO);
    options_each (spec, group, command->options) {
        if (spec->kind != OPTION_STRING || !strstr(spec->value, "FILE") ||
            strcmp(spec->name, "output") == 0)
            continue;

        const char *path =
            *(const char **)options_find_field(command->options, call->settings, spec->name);

        if (path)
            protect_input_at(path);
    }
    /* `remote` has no -o of its own, and its words name files on the board. */
    if (!command->runs_command || !options_find_field(command->options, call->settings, "output"))
        return;
    for (char **word = call->operands; *word; word++) {
        const char *equals = strchr(*word, '=');

        protect_input_at(*word);
        if (equals)
            protect_input_at(equals + 1);
    }
}

static int run_parsed(const struct command *command, const struct invocation *call,
                      struct error *err)
{
    const uint64_t *duration_ns = options_find_field(command->options, call->settings, "duration");
    AUTO_FREE_WITH(arena_free) struct arena arena = {0};

    if (call->operand_count && !command->operands)
        return refuse_operand(command, call->operands[0], err);
    protect_inputs(command, call);
    if (duration_ns)
        stall_set_deadline(*duration_ns);
    return symbol_defaults_apply(command, call, &arena, err) ?: command->run(call, err);
}

/* `words` starts at the last word of the command's name. */
static int run_command(const struct command *command, struct invocation *call, char **words,
                       int count, struct error *err)
{
    /* Parsing reorders the words, and captures keep the command line as it was typed. */
    AUTO_FREE char **scratch = memory_copy(words, ((size_t)count + 1) * sizeof(*words));
    AUTO_FREE void *settings = command->defaults
                                   ? memory_copy(command->defaults, command->settings_size)
                                   : memory_alloc(1, command->settings_size);
    bool wants_help;

    call->settings = settings;
    call->operands = scratch + 1;
    call->operand_count = options_parse(command->options, command->runs_command, count, scratch,
                                        settings, &wants_help, err);

    int status = MIN(call->operand_count, 0);

    if (!status && wants_help)
        help_print_command(call->program, command, stdout);
    else if (!status)
        status = run_parsed(command, call, err);
    if (status < 0 && err->is_usage && !err->remedy[0])
        error_remedy(err, "See `%s %s --help`.", call->program->name, command->name);
    options_free(command->options, settings);
    return status;
}

static int dispatch(const struct program *program, int argc, char **argv, struct error *err)
{
    bool wants_help = argc > 1 && asks_for_help(argv[1]);
    int first = wants_help ? 2 : 1;
    int length;

    if (first >= argc) {
        help_print_commands(program, NULL, wants_help ? stdout : stderr);
        return wants_help ? 0 : 2;
    }

    const struct command *command = find_command(program, argv + first, &length);
    struct invocation call = {.program = program, .command_line = argv};

    if (!command)
        return refuse_command(program, argv + first, wants_help, err);
    if (wants_help) {
        help_print_command(program, command, stdout);
        return 0;
    }
    return run_command(command, &call, argv + length, argc - length, err);
}

int program_run(const struct program *program, int argc, char **argv)
{
    struct error err = {0};
    int status = dispatch(program, argc, argv, &err);

    if (status < 0 || output_close(stdout, NULL, &err) < 0)
        return error_print(&err);
    return status;
}
