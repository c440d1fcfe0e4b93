#include "view/next_command.h"

#include <ctype.h>
#include <sys/stat.h>

#include "base/text.h"
#include "capture/format/call_records.h"
#include "profile/heap/finding_list.h"

/* Quotes a word for the shell. Bytes that are unsafe to print are spelt through $(printf ...). */
static void append_word(struct buffer *line, const char *word)
{
    AUTO_FREE struct buffer clean = {0};

    text_append(&clean, word);
    if (clean.size == strlen(word)) {
        text_append_shell_word(line, word);
        return;
    }
    buffer_put_text(line, "\"$(printf '");
    for (const unsigned char *at = (const unsigned char *)word; *at; at++)
        buffer_print(line, isalnum(*at) || strchr("./_", *at) ? "%c" : "\\%03o", *at);
    buffer_put_text(line, "')\"");
}

void next_command_add(struct buffer *line, const char *option, const char *value)
{
    if (!value)
        return;
    if (option || *value == '-')
        buffer_print(line, " %s", option ?: "--");
    buffer_put_text(line, " ");
    append_word(line, value);
}

static void add_each(struct buffer *line, const char *option, const string_vec *values)
{
    vec_each (value, values)
        next_command_add(line, option, *value);
}

void next_command_add_input(struct buffer *line, const char *path,
                            const struct symbol_sources *sources)
{
    if (path && strcmp(path, CAPTURE_DEFAULT_PATH) != 0)
        next_command_add(line, "-i", path);
    if (!sources)
        return;

    /* The next command finds the defaults by itself. */
    if (!sources->sysroot_origin)
        next_command_add(line, "--sysroot", sources->sysroot);
    if (!sources->trees_origin)
        add_each(line, "--symbols", &sources->symbol_trees);
    next_command_add(line, "--kallsyms", sources->kallsyms);
    next_command_add(line, "--vmlinux", sources->vmlinux);
}

void next_command_start(struct buffer *line, const char *command, const struct replay *replay)
{
    const struct symbol_sources *sources = &replay->options->sources;

    if (!text_starts_with(command, "perch"))
        buffer_put_text(line, sources->debug_reader ? "perch-host " : "perch ");
    buffer_put_text(line, command);
    next_command_add_input(line, replay->path, sources);
}

void next_command_add_filters(struct buffer *line, const struct replay *replay)
{
    const struct filter_options *filter = replay->options->filter;

    if (!filter)
        return;
    add_each(line, "--comms", &filter->comms);
    add_each(line, "--pid", &filter->pids);
    add_each(line, "--tid", &filter->tids);
    add_each(line, "--dsos", &filter->modules);
    add_each(line, "--functions", &filter->symbols);
    next_command_add(line, "--time", filter->time);
    if (cpu_list_count(&filter->cpus)) {
        buffer_put_text(line, " --cpu ");
        cpu_list_append_text(&filter->cpus, line);
    }
}

void next_command_print(FILE *out, const char *lead, const char *command,
                        const struct replay *replay, const char *rest)
{
    AUTO_FREE struct buffer line = {0};
    struct stat file;

    /* A pipe cannot be read again. */
    if (strcmp(replay->path, "-") == 0 || stat(replay->path, &file) < 0 || !S_ISREG(file.st_mode))
        return;
    next_command_start(&line, command, replay);
    fprintf(out, "%s%s%s\n", lead, buffer_text(&line), rest);
}

int next_command_remedy(struct error *err, const char *lead, const char *command,
                        const struct replay *replay)
{
    AUTO_FREE struct buffer line = {0};

    next_command_start(&line, command, replay);
    return error_remedy(err, "%s%s", lead, buffer_text(&line));
}

void next_command_print_measurement(FILE *out, const char *lead, const char *line)
{
    const char *remote = getenv(NEXT_COMMAND_REMOTE_VARIABLE);

    fputs(lead, out);
    if (remote && text_starts_with(line, "perch ")) {
        text_print(out, remote);
        line += strlen("perch");
    }
    text_print(out, line);
    fputc('\n', out);
}

const char *next_command_reader(const struct replay *replay)
{
    if (capture_is_of_calls(&replay->capture))
        return "calls report";
    if (capture_is_of_check(&replay->capture))
        return "check report";
    return capture_is_of_heap(&replay->capture) ? "heap report" : "report";
}

bool next_command_can_annotate(const struct function *function)
{
    return function->is_named && function->module->kind == MODULE_FILE;
}

void next_command_print_annotate(FILE *out, const char *lead, const char *separator,
                                 const struct replay *replay, const struct profile *profile,
                                 const struct series *series, struct module *module,
                                 const char *name)
{
    bool has_code = symbolizer_files(replay->symbolizer, module)->binary;
    AUTO_FREE char *heading =
        string_format("%s%s%s", lead, has_code ? "" : ", add --symbols DIR to", separator);
    AUTO_FREE struct buffer rest = {0};

    if (series != profile->series.items)
        next_command_add(&rest, "-e", series->name);
    next_command_add_filters(&rest, replay);
    if (replay->options->source_maps)
        add_each(&rest, "--source-map", replay->options->source_maps);
    next_command_add(&rest, NULL, name);
    next_command_print(out, heading, "perch-host annotate", replay, buffer_text(&rest));
}
