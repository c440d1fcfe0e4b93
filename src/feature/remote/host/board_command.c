#include "feature/remote/host/board_command.h"

#include "base/number.h"
#include "base/text.h"
#include "capture/format/format.h"
#include "feature/remote/channel.h"
#include "feature/remote/host/board_syntax.h"

enum capture_use {
    CAPTURE_ALWAYS,
    CAPTURE_IF_NAMED, /* only with -o */
    CAPTURE_REPORTED, /* the command is `NAME record`, and then `NAME report` */
};

/* The commands whose -o is a capture. */
static const struct recorder {
    const char *name;
    const char *reader;
    enum capture_use use;
} recorders[] = {
    {"calls", "calls report", CAPTURE_REPORTED},
    {"calls record", "calls report", CAPTURE_ALWAYS},
    {"check memory", "check report", CAPTURE_ALWAYS},
    {"check threads", "check report", CAPTURE_ALWAYS},
    {"heap", "heap report", CAPTURE_REPORTED},
    {"heap record", "heap report", CAPTURE_ALWAYS},
    {"lock record", "lock contention", CAPTURE_ALWAYS},
    {"record", "report", CAPTURE_ALWAYS},
    {"sched record", "sched latency", CAPTURE_ALWAYS},
    {"stack", "stack", CAPTURE_IF_NAMED},
    {"trace", "trace report", CAPTURE_IF_NAMED},
    {"trace record", "trace report", CAPTURE_ALWAYS},
};

/* Without a capture, these print functions from the board, and nothing can name them afterwards. */
static const char *const live_views[] = {"lock contention", "stack", "top", "trace"};

struct parser {
    struct board_command *command;
    struct board_syntax typed_syntax;
    struct board_syntax record_syntax; /* of `NAME record`, if the report is made here */
    const char *const *next;
};

/* `spelling` is the option's word up to `joined`, which is its value in that word, or NULL. */
static void take_option(struct parser *parser, const struct option_spec *option,
                        const char *spelling, const char *joined)
{
    struct board_command *command = parser->command;
    size_t count = board_syntax_count_values(option, joined, parser->next);
    const char *value = joined ?: count ? *parser->next : NULL;
    bool is_for_report = command->reports_here && !vec_any(known, &parser->record_syntax.options,
                                                           strcmp(known->name, option->name) == 0);
    string_vec *words = is_for_report ? &command->report_words : &command->words;

    command->appends |= strcmp(option->name, "append") == 0;
    /* For watch it is the length of an incident. */
    if (value && strcmp(option->name, "duration") == 0 &&
        strcmp(parser->typed_syntax.name, "watch") != 0)
        number_parse_duration(value, &command->duration_ns);
    if (value && strcmp(option->name, "output") == 0) {
        command->output = value;
        value = strcmp(value, "-") == 0 ? value : RESULT_PATH;
    }
    vec_push(words, arena_format(&command->arena, "%s%s", spelling, joined ? value : ""));
    for (size_t i = 0; i < count; i++)
        vec_push(words, i == 0 && !joined ? value : parser->next[i]);
    parser->next += count;
}

/* These two return false at an option that they do not know, which the board then refuses. */
static bool take_long_option(struct parser *parser, const char *word)
{
    size_t length = strcspn(word, "=");
    const char *joined = word[length] ? word + length + 1 : NULL;
    const struct option_spec *option =
        board_syntax_name(&parser->typed_syntax, word + 2, length - 2);

    if (option)
        take_option(parser, option, arena_copy(&parser->command->arena, word, length + !!joined),
                    joined);
    return option;
}

/* Each letter becomes a word, since some may be for the board and others for the report. */
static bool take_letters(struct parser *parser, const char *word)
{
    for (const char *letter = word + 1; *letter; letter++) {
        const struct option_spec *option = board_syntax_letter(&parser->typed_syntax, *letter);

        if (!option)
            return false;

        const char *joined = option->kind != OPTION_FLAG && letter[1] ? letter + 1 : NULL;

        take_option(parser, option, arena_format(&parser->command->arena, "-%c", *letter), joined);
        if (joined)
            break;
    }
    return true;
}

static void take_words(struct parser *parser)
{
    for (bool has_options = true; *parser->next;) {
        const char *word = *parser->next++;
        bool is_operand = word[0] != '-' || !word[1];

        if (strcmp(word, "--") == 0 || (is_operand && parser->typed_syntax.runs_command))
            has_options = false;
        if (!has_options || is_operand ||
            !(word[1] == '-' ? take_long_option(parser, word) : take_letters(parser, word)))
            vec_push(&parser->command->words, word);
    }
}

static size_t count_words(char *const *words)
{
    size_t count = 0;

    while (words[count])
        count++;
    return count;
}

static const char *spell_start(struct arena *arena, char *const *line, char *const *typed)
{
    AUTO_FREE struct buffer text = {0};
    size_t count = count_words(line) - count_words(typed);

    for (size_t i = 0; i < count; i++)
        text_add_shell_word(&text, line[i]);
    return arena_string(arena, buffer_text(&text));
}

void board_command_parse(struct board_command *command, char *const *line, char *const *typed)
{
    struct parser parser = {.command = command, .next = (const char *const *)typed};

    board_syntax_init(&parser.typed_syntax, parser.next);

    const char *name = parser.typed_syntax.name;
    const struct recorder *recorder = array_find(each, recorders, strcmp(each->name, name) == 0);

    *command =
        (struct board_command){.reports_here = recorder && recorder->use == CAPTURE_REPORTED};
    command->typed_as = spell_start(&command->arena, line, typed);
    while (command->words.count < parser.typed_syntax.name_words)
        vec_push(&command->words, *parser.next++);
    if (command->reports_here) {
        vec_push(&command->words, "record");
        board_syntax_init(&parser.record_syntax, command->words.items);
    }

    /* The default -o goes before the typed words, which may end in a command to run. */
    size_t default_output = command->words.count;

    vec_push(&command->words, "--output=" RESULT_PATH);
    take_words(&parser);
    if (recorder && recorder->use != CAPTURE_IF_NAMED && !command->output)
        command->output = CAPTURE_DEFAULT_PATH;
    else
        vec_remove(&command->words, default_output);
    if (command->output && strcmp(command->output, "-") == 0)
        command->output = NULL;
    command->is_capture = recorder && command->output;
    command->reader = command->is_capture ? recorder->reader : NULL;
    command->is_live = (command->is_capture && strcmp(name, "stack") != 0) ||
                       strcmp(typed[0], "stat") == 0 || strcmp(name, "sys") == 0;
    /* A check prints each finding as it happens, and matches its suppressions by name. */
    command->prints_names =
        text_starts_with(name, "check ") ||
        (!command->is_capture && text_is_one_of(name, live_views, COUNT_OF(live_views)));
    board_syntax_free(&parser.typed_syntax);
    board_syntax_free(&parser.record_syntax);
}

void board_command_free(struct board_command *command)
{
    vec_free(&command->words);
    vec_free(&command->report_words);
    arena_free(&command->arena);
}
