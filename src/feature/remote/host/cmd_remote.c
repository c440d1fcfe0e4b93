#include "base/io/stall.h"
#include "base/text.h"
#include "cli/input.h"
#include "cli/program.h"
#include "feature/remote/host/fetch.h"
#include "feature/remote/host/install.h"
#include "feature/remote/host/session.h"
#include "view/next_command.h"

#define SHORTEST_TIMEOUT_NS (2ULL * HEARTBEAT_MS * NS_PER_MS)

struct settings {
    struct link_options link;
    struct install_options install;
    struct symbol_sources sources;
    const char *directory;
    bool no_fetch;
};

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec own_options[] = {
    {'p', "port", OPTION_STRING, FIELD(link.port), "PORT", "the board's ssh port"},
    {'F', "ssh-config", OPTION_STRING, FIELD(link.config), "FILE", "ssh's configuration file"},
    {0, "ssh-option", OPTION_STRINGS, FIELD(link.ssh_options), "KEY=VALUE",
     "as ssh's -o; repeatable"},
    {'C', "directory", OPTION_STRING, FIELD(directory), "DIR",
     "run in this folder of the board, not in the user's home"},
    {0, "place", OPTION_STRING, FIELD(install.place), "DIR", "keep perch under this folder there"},
    {0, "perch", OPTION_STRING, FIELD(install.program), "FILE", "use this build of perch"},
    {0, "no-fetch", OPTION_FLAG, FIELD(no_fetch), NULL, "leave the board's binaries there"},
    {0, "symbols", OPTION_STRINGS, FIELD(sources.symbol_trees), "DIR",
     "unstripped or debug files here, to name the board's functions; repeatable"},
    {0, "sysroot", OPTION_STRING, FIELD(sources.sysroot), "DIR",
     "a copy of the board's root file system, with its debug files"},
    {0, "link-timeout", OPTION_DURATION, FIELD(link.timeout_ns), "TIME",
     "take the link for dropped after this much silence (default: 30s)"},
    {0},
};

static int find_command(const struct invocation *call, char ***typed, struct error *err)
{
    *typed = call->operands + (call->operand_count > 0);
    if (**typed && strcmp(**typed, "--") == 0)
        ++*typed;
    if (**typed && call->operands[0][0] != '-' && (**typed)[0] != '-')
        return 0;

    error_usage(err, "remote takes its options, then a board, then a perch command");
    return error_remedy(err, "For instance: perch-host remote -p 2222 root@board -- stat ./app");
}

static void print_summary(const struct settings *settings, const struct board_command *command,
                          const struct result_file *result, const struct fetch_totals *fetched)
{
    AUTO_FREE char *binaries = string_format(", and fetched %zu of the board's binaries (%s)",
                                             fetched->files, format_size(fetched->bytes).text);
    AUTO_FREE struct buffer input = {0};

    text_print_line(stderr, "perch-host: wrote %s (%s)%s", command->output,
                    format_size(result->size).text, fetched->files ? binaries : "");
    if (command->reports_here)
        return;
    next_command_add_input(&input, command->output, &settings->sources);
    fprintf(stderr, "  Next: perch-host %s%s\n", command->reader, buffer_text(&input));
}

static int open_result(const struct board_command *command, struct staged_file *file,
                       struct error *err)
{
    if (!command->appends)
        return staged_file_open(file, command->output,
                                command->is_capture ? OUTPUT_CAPTURE : OUTPUT_RESULT, err);
    error_usage(err, "the board cannot --append to a file on this machine");
    return error_remedy(err, "Use -o - and let the shell append: >>%s", command->output);
}

static int run_on_board(const struct settings *settings, const struct board_command *command,
                        struct symbol_server *symbols, struct result_file *result,
                        struct error *err)
{
    struct link link;
    struct fetch_totals fetched = {0};
    int status = link_open(&link, &settings->link, err)
                     ?: install_tether(&link, &settings->install, err)
                     ?: session_run(&link, command, settings->directory, symbols, result, err);
    bool has_capture = command->is_capture && result->size && !result->file.is_stream;

    if (status >= 0 && has_capture && !settings->no_fetch)
        status = fetch_binaries(&link, command->output, &fetched, err) ?: status;
    link_close(&link);
    if (has_capture)
        print_summary(settings, command, result, &fetched);
    return status;
}

/* Returns the report's exit status. It has printed its own error. */
static int report_here(const struct invocation *call, struct board_command *command)
{
    const struct symbol_sources *sources = &((const struct settings *)call->settings)->sources;
    AUTO_FREE string_vec words = {0};

    vec_push(&words, call->program->name);
    text_split_words(command->reader, &command->arena, &words);
    vec_push(&words, arena_format(&command->arena, "--input=%s", command->output));
    if (sources->sysroot)
        vec_push(&words, arena_format(&command->arena, "--sysroot=%s", sources->sysroot));
    vec_each (tree, &sources->symbol_trees)
        vec_push(&words, arena_format(&command->arena, "--symbols=%s", *tree));
    vec_append(&words, &command->report_words);
    vec_push(&words, NULL);
    return program_run(call->program, (int)words.count - 1, (char **)words.items);
}

/* Whether the board may have symbol tables from this machine. */
static bool may_ask(const struct board_command *command, const struct symbol_sources *sources)
{
    return strcmp(command->words.items[0], "calls") == 0 ||
           (command->prints_names && (sources->symbol_trees.count || sources->sysroot));
}

static int run(const struct invocation *call, struct error *err)
{
    struct settings *settings = call->settings;
    struct board_command command;
    struct result_file result = {0};
    struct symbol_server symbols;
    char **typed;
    int status = find_command(call, &typed, err);

    if (status < 0)
        return status;
    if (settings->link.timeout_ns < SHORTEST_TIMEOUT_NS)
        return error_usage(err, "--link-timeout must be at least 2s");
    settings->link.destination = call->operands[0];
    board_command_parse(&command, call->command_line, typed);
    stall_set_deadline(command.duration_ns);
    settings->sources.debug_reader = call->program->debug_reader;
    status = symbol_server_open(&symbols, &settings->sources, may_ask(&command, &settings->sources),
                                err);
    if (!status && command.output)
        status = open_result(&command, &result.file, err);
    status = status ?: run_on_board(settings, &command, &symbols, &result, err);
    symbol_server_close(&symbols);

    bool has_report = status >= 0 && command.reports_here && result.size && !result.file.is_stream;

    staged_file_close(&result.file);
    if (has_report) {
        stall_set_deadline(0); /* --duration was for the recording, and a pager may wait */
        status = report_here(call, &command) ?: status;
    }
    board_command_free(&command);
    return status;
}

const struct command command_remote = {
    .name = "remote",
    .topic = TOPIC_MEASURE,
    .summary = "run perch on a board over ssh, and bring the results here",
    .operands = "[USER@]BOARD [--] COMMAND...",
    .description =
        "Puts the right perch on the board unless it is there, and runs a command of\n"
        "it. The board needs an ssh server and a shell; no scp or sftp.\n"
        "\n"
        "The command's -o names a file on this machine, and all other paths are the\n"
        "board's. A capture streams here without touching the board's storage, and the\n"
        "binaries that it hit are fetched, so that `perch-host report` needs no options.",
    .examples = "perch-host remote root@board -- stat ./app\n"
                "perch-host remote root@board -- record -g -p app -- sleep 10\n"
                "perch-host remote --symbols build/ root@board -- calls ./app\n"
                "perch-host remote -p 2222 --symbols build/ root@board -- top\n"
                "perch-host remote root@board -- doctor --format json -o doctor.json",
    .runs_command = true,
    .options = (const struct option_group[]){{own_options, 0}, {0}},
    .defaults = &(const struct settings){.link.timeout_ns = 30 * NS_PER_S},
    .settings_size = sizeof(struct settings),
    .run = run,
};
