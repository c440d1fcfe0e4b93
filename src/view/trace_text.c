#include "view/trace_text.h"

#include <ctype.h>
#include <inttypes.h>
#include <traceevent/event-parse.h>

#include "base/text.h"

enum {
    LONGEST_TEXT = 4096,

    /* The library trusts a dynamic field's place and length, each of 16 bits. */
    PADDED_SIZE = 3 * 64 * KIB + 8,
};

struct trace_printer {
    struct tep_handle *library; /* NULL if it cannot print this event */
    struct tep_event *event;
    struct trace_seq line;
};

static char *name_kernel_address(void *context, unsigned long long *address, char **module)
{
    struct replay *replay = context;
    struct location place = machine_locate(&replay->machine, replay->thread, *address, true);

    *module = NULL;
    if (place.module->kind == MODULE_UNKNOWN)
        return NULL;

    struct symbol symbol = symbolizer_find(replay->symbolizer, place.module, place.offset);

    if (!symbol.raw_name)
        return NULL;
    *address -= place.offset - symbol.start;
    return (char *)symbol.name;
}

static bool starts_with_field(const struct trace_format *format, const char *text)
{
    size_t length = 0;

    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;

    AUTO_FREE char *name = memory_copy(text, length);

    return trace_format_field(format, name);
}

static bool starts_with_divisor(const char *text)
{
    text += strspn(text, " ");
    return *text >= '1' && *text <= '9';
}

/*
 * The library divides without looking, follows fields that do not exist, and dumps as many bytes
 * as a field says. What a format does with its fields lies outside its quotes.
 */
static bool is_safe_to_print(const struct trace_format *format)
{
    const char *arguments = strstr(format->text, "\nprint fmt:");
    bool is_quoted = false;

    if (strstr(arguments, "__print_hex") || strstr(arguments, "__print_array"))
        return false;
    for (const char *next = arguments; *next; next++) {
        if (is_quoted && *next == '\\' && next[1])
            next++;
        else if (*next == '"')
            is_quoted = !is_quoted;
        else if (!is_quoted &&
                 (((*next == '/' || *next == '%') && !starts_with_divisor(next + 1)) ||
                  (text_starts_with(next, "->") && !starts_with_field(format, next + 2))))
            return false;
    }
    return true;
}

/* The library hands conversions to printf, and musl does not take the kernel's %Lx for %llx. */
static char *with_standard_conversions(const char *format, struct buffer *text)
{
    bool is_in_conversion = false;

    for (; *format; format++) {
        if (is_in_conversion && *format == 'L')
            buffer_put(text, "ll", 2);
        else
            buffer_put(text, format, 1);
        is_in_conversion = is_in_conversion ? !!strchr("#+-.*0123456789", *format) : *format == '%';
    }
    return buffer_text(text);
}

static struct trace_printer *printer_create(struct replay *replay,
                                            const struct trace_format *format)
{
    struct trace_printer *printer = memory_alloc(1, sizeof(*printer));
    const struct arch_ops *arch = capture_arch(&replay->capture);

    trace_seq_init(&printer->line);
    if (!is_safe_to_print(format))
        return printer;
    printer->library = memory_check(tep_alloc());
    tep_set_long_size(printer->library, arch ? (int)arch->word_size : 8);
    tep_set_function_resolver(printer->library, name_kernel_address, replay);

    struct buffer standard = {0};
    const char *text = with_standard_conversions(format->text, &standard);

    if (!trace_format_is_parsable(text) ||
        tep_parse_format(printer->library, &printer->event, text, strlen(text), "") != 0 ||
        printer->event->flags & TEP_EVENT_FL_FAILED) {
        tep_free(printer->library);
        printer->library = NULL;
    }
    buffer_free(&standard);
    return printer;
}

static bool print_by_format(struct trace_text *printers, struct trace_printer *printer,
                            struct buffer *text)
{
    const struct record_sample *sample = &printers->replay->record.sample;
    struct buffer *padded = &printers->padded;

    if (!padded->size)
        memset(buffer_extend(padded, PADDED_SIZE), 0, PADDED_SIZE);
    memcpy(padded->bytes, sample->raw, sample->raw_size);

    struct tep_record record = {.data = padded->bytes, .size = (int)sample->raw_size};
    bool is_its_own = tep_find_event_by_record(printer->library, &record) == printer->event;

    if (is_its_own) {
        trace_seq_reset(&printer->line);
        tep_print_event(printer->library, &printer->line, &record, "%s", TEP_PRINT_INFO);
        trace_seq_terminate(&printer->line);
        text_append(text, text_trim(printer->line.buffer));
    }
    memset(padded->bytes, 0, sample->raw_size);
    return is_its_own;
}

static void append_item(const struct trace_field *field, uint64_t value, struct buffer *text)
{
    if (field->kind != TRACE_FIELD_NUMBER)
        buffer_print(text, "%#" PRIx64, value & UINT64_MAX >> (64 - 8 * field->item_size));
    else
        buffer_print(text, field->is_signed ? "%" PRId64 : "%" PRIu64, value);
}

static void append_value(const struct trace_field *field, const struct record *sample,
                         struct buffer *text)
{
    char string[LONGEST_TEXT];

    if (field->kind == TRACE_FIELD_TEXT) {
        text_append(text, trace_field_text(field, sample, string, sizeof(string)));
        return;
    }
    for (size_t i = 0; i < trace_field_bytes(field, sample).left / field->item_size; i++) {
        buffer_print(text, "%s", i ? "," : "");
        append_item(field, trace_field_item(field, sample, i), text);
    }
}

static void print_by_fields(const struct trace_format *format, const struct record *sample,
                            struct buffer *text)
{
    const char *separator = "";

    vec_each (field, &format->fields) {
        if (field->is_common)
            continue;
        buffer_print(text, "%s", separator);
        text_append(text, field->name);
        buffer_print(text, "=");
        append_value(field, sample, text);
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

    struct trace_printer **printer = &printers->by_event.items[sample->event->index];

    if (!*printer)
        *printer = printer_create(replay, format);
    if (!(*printer)->library || sample->sample.raw_size < format->least_size ||
        !print_by_format(printers, *printer, text))
        print_by_fields(format, sample, text);
}

void trace_text_free(struct trace_text *printers)
{
    vec_each (printer, &printers->by_event) {
        if (!*printer)
            continue;
        trace_seq_destroy(&(*printer)->line);
        tep_free((*printer)->library);
        free(*printer);
    }
    vec_free(&printers->by_event);
    buffer_free(&printers->padded);
}

void trace_fields_write_json(const struct trace_format *format, const struct record *sample,
                             struct json *json)
{
    struct buffer text = {0};

    vec_each (field, &format->fields) {
        if (field->is_common)
            continue;
        if (field->kind != TRACE_FIELD_NUMBER) {
            text.size = 0;
            append_value(field, sample, &text);
            json_string(json, field->name, buffer_text(&text));
        } else if (field->is_signed) {
            json_i64(json, field->name, (int64_t)trace_field_number(field, sample));
        } else {
            json_u64(json, field->name, trace_field_number(field, sample));
        }
    }
    buffer_free(&text);
}
