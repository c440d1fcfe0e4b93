#include "view/tracepoint/trace_text.h"

#include <inttypes.h>

#include "base/text.h"
#include "capture/probe_fields.h"
#include "view/tracepoint/trace_parser.h"
#include "view/tracepoint/trace_printf.h"

#define PRINT_FORMAT_START "\nprint fmt: \""

enum {
    LONGEST_TEXT = 4096,
    QUOTES_TRIED = 32,
};

struct trace_printer {
    bool is_parsed;
    char *format_string; /* NULL if the format is not understood */
    const struct trace_expression *arguments;
};

static unsigned word_size_of(const struct replay *replay)
{
    const struct arch_ops *arch = capture_arch(&replay->capture);

    return arch ? arch->word_size : 8;
}

/* The kernel does not escape the quotes inside the first string, so any of them may end it. */
static void parse_printer(struct trace_text *printers, const struct trace_format *format,
                          struct trace_printer *printer)
{
    const char *start = strstr(format->text, PRINT_FORMAT_START), *end;

    printer->is_parsed = true;
    if (!start)
        return;
    start += strlen(PRINT_FORMAT_START);
    end = start - 1;
    for (int i = 0; i < QUOTES_TRIED && (end = strchr(end + 1, '"')); i++) {
        if (end[-1] == '\\' || !strchr(",\n", end[1]) ||
            !trace_arguments_parse(end + 1, format, word_size_of(printers->replay),
                                   &printers->arena, &printer->arguments))
            continue;
        printer->format_string = arena_copy(&printers->arena, start, (size_t)(end - start));
        trace_unescape(printer->format_string);
        for (char *gap = printer->format_string; (gap = strpbrk(gap, "\t\n"));)
            *gap = ' ';

        char *ours = strstr(printer->format_string, " " PROBE_FIELD_STACK);

        if (ours)
            *ours = '\0';
        return;
    }
}

static bool print_by_format(struct trace_text *printers, const struct trace_format *format,
                            const struct trace_printer *printer, struct buffer *text)
{
    struct trace_print print = {printers->replay, format, word_size_of(printers->replay),
                                printer->arguments, &printers->scratch};

    arena_reset(&printers->scratch);
    printers->line.size = 0;
    if (!trace_printf(print, printer->format_string, &printers->line))
        return false;
    text_append(text, text_trim(buffer_text(&printers->line)));
    return true;
}

/* NULL unless the sample is at an exit of a function where there is no result to fetch yet. */
static const char *unfinished_exit(const struct trace_format *format, const struct record *sample)
{
    static const char *const names[PLACE_ENTRY + 1] = {
        [PLACE_TAIL_CALL] = "tail call", [PLACE_RESTART] = "loop", [PLACE_EARLY_RETURN] = "return"};
    struct probe_hit hit;

    return probe_hit_read(format, sample, &hit) ? names[hit.place] : NULL;
}

static bool is_shown(const struct trace_format *format, const struct trace_field *field)
{
    return !field->is_common && !probe_field_is_ours(format, field);
}

static void append_item(const struct trace_field *field, uint64_t value, struct buffer *text)
{
    if (field->kind != TRACE_FIELD_NUMBER)
        buffer_print(text, "%#" PRIx64, value & UINT64_MAX >> (64 - 8 * field->item_size));
    else
        buffer_print(text, field->is_signed ? "%" PRId64 : "%" PRIu64, value);
}

static void append_value(const struct trace_format *format, const struct trace_field *field,
                         const struct record *sample, struct buffer *text)
{
    char string[LONGEST_TEXT];
    const char *constant = field->kind == TRACE_FIELD_ADDRESS
                               ? trace_format_constant(format, trace_field_number(field, sample))
                               : NULL;

    if (constant) {
        text_append(text, constant);
        return;
    }
    if (field->kind == TRACE_FIELD_TEXT) {
        text_append(text, trace_field_text(field, sample, string, sizeof(string)));
        return;
    }
    for (size_t i = 0; i < trace_field_bytes(field, sample).left / field->item_size; i++) {
        buffer_put_text(text, i ? "," : "");
        append_item(field, trace_field_item(field, sample, i), text);
    }
}

static void print_by_fields(const struct trace_format *format, const struct record *sample,
                            struct buffer *text)
{
    const char *separator = "";

    vec_each (field, &format->fields) {
        if (!is_shown(format, field))
            continue;
        buffer_put_text(text, separator);
        text_append(text, field->name);
        buffer_put_text(text, "=");
        append_value(format, field, sample, text);
        separator = " ";
    }
}

void trace_text_append(struct trace_text *printers, struct buffer *text)
{
    struct replay *replay = printers->replay;
    const struct record *sample = &replay->record;
    const struct trace_format *format = trace_format_of(&replay->formats, sample->event);

    if (!format || !sample->sample.raw_size)
        return;
    vec_extend(&printers->by_event, (size_t)sample->event->index + 1);

    struct trace_printer *printer = &printers->by_event.items[sample->event->index];
    const char *exit = unfinished_exit(format, sample);

    if (!printer->is_parsed)
        parse_printer(printers, format, printer);
    if (exit)
        buffer_print(text, "(%" PRIx64 ") %s", sample->sample.ip, exit);
    else if (!printer->format_string || sample->sample.raw_size < format->least_size ||
             !print_by_format(printers, format, printer, text))
        print_by_fields(format, sample, text);
}

void trace_text_free(struct trace_text *printers)
{
    vec_free(&printers->by_event);
    arena_free(&printers->arena);
    arena_free(&printers->scratch);
    buffer_free(&printers->line);
}

void trace_fields_write_json(const struct trace_format *format, const struct record *sample,
                             struct json *json)
{
    const char *exit = unfinished_exit(format, sample);
    AUTO_FREE struct buffer text = {0};

    if (exit) {
        json_string(json, "exit", exit);
        return;
    }
    vec_each (field, &format->fields) {
        if (!is_shown(format, field))
            continue;
        if (field->kind != TRACE_FIELD_NUMBER) {
            text.size = 0;
            append_value(format, field, sample, &text);
            json_string(json, field->name, buffer_text(&text));
        } else if (field->is_signed) {
            json_i64(json, field->name, (int64_t)trace_field_number(field, sample));
        } else {
            json_u64(json, field->name, trace_field_number(field, sample));
        }
    }
}
