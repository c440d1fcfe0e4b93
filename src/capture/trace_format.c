#include "capture/trace_format.h"

#include <traceevent/event-parse.h>

#include "base/text.h"
#include "base/trial.h"

enum {
    FORMAT_SIZE_LIMIT = 256 * KIB,
    FACT_SIZE = 32 * KIB,
};

static bool is_number_size(unsigned size)
{
    return size == 1 || size == 2 || size == 4 || size == 8;
}

static enum trace_field_kind kind_of(const struct tep_format_field *field)
{
    /* The library takes an array of u8, such as a network address, for a string too. */
    if (field->flags & TEP_FIELD_IS_STRING && strstr(field->type, "char") &&
        !strstr(field->type, "unsigned"))
        return TRACE_FIELD_TEXT;
    if (field->flags & TEP_FIELD_IS_ARRAY || !is_number_size((unsigned)field->size))
        return TRACE_FIELD_ARRAY;
    if (field->flags & TEP_FIELD_IS_POINTER || strcmp(field->type, "unsigned long") == 0)
        return TRACE_FIELD_ADDRESS;
    return TRACE_FIELD_NUMBER;
}

static bool add_fields(struct trace_format *format, const struct tep_format_field *field,
                       bool is_common, struct arena *arena)
{
    for (; field; field = field->next) {
        if ((unsigned)field->offset > RECORD_SIZE_LIMIT ||
            (unsigned)field->size > RECORD_SIZE_LIMIT || !field->name || !field->type)
            return false;

        enum trace_field_kind kind = kind_of(field);
        unsigned item_size = kind == TRACE_FIELD_ARRAY ? field->elementsize : (unsigned)field->size;

        vec_push(&format->fields, (struct trace_field){
                                      .name = arena_string(arena, field->name),
                                      .kind = kind,
                                      .offset = (uint32_t)field->offset,
                                      .size = (uint32_t)field->size,
                                      .item_size = is_number_size(item_size) ? item_size : 1,
                                      .is_signed = field->flags & TEP_FIELD_IS_SIGNED,
                                      .is_common = is_common,
                                      .is_dynamic = field->flags & TEP_FIELD_IS_DYNAMIC,
                                      .is_relative = field->flags & TEP_FIELD_IS_RELATIVE,
                                  });
        format->least_size = MAX(format->least_size, (size_t)(field->offset + field->size));
    }
    return true;
}

static void try_parsing(const char *text)
{
    struct tep_handle *library = memory_check(tep_alloc());
    struct tep_event *event;

    tep_parse_format(library, &event, text, strlen(text), "");
    tep_free(library);
}

/* The layout does not depend on the print format, which the library often cannot parse. */
static void parse_layout(struct trace_format *format, bool is_trusted, struct arena *arena)
{
    const char *end = strstr(format->text, "\nprint fmt:");

    if (!end || strlen(format->text) > FORMAT_SIZE_LIMIT)
        return;

    AUTO_FREE char *layout =
        string_format("%.*s\nprint fmt: \"\"\n", (int)(end - format->text), format->text);
    struct tep_handle *library = memory_check(tep_alloc());
    struct tep_event *event = NULL;

    format->prints_functions = strcasestr(end, "%ps") || strcasestr(end, "%pf");
    tep_set_loglevel(TEP_LOG_NONE);

    /* libtraceevent crashes on many a damaged format. */
    if ((is_trusted || trial_survives(try_parsing, layout)) &&
        tep_parse_format(library, &event, layout, strlen(layout), "") == 0 &&
        add_fields(format, event->format.common_fields, true, arena) &&
        add_fields(format, event->format.fields, false, arena))
        format->name = arena_string(arena, event->name);
    vec_each (field, &format->fields) {
        if (text_starts_with(field->name, PROBE_FIELD_STACK))
            format->probe_stack = field;
    }
    tep_free(library);
}

const struct trace_format *trace_format_of(struct trace_formats *formats,
                                           const struct capture_event *event)
{
    if (!event->trace_format || !(event->attr.sample_type & PERF_SAMPLE_RAW))
        return NULL;
    vec_extend(&formats->by_event, (size_t)event->index + 1);

    struct trace_format **format = &formats->by_event.items[event->index];

    if (!*format) {
        *format = arena_alloc(&formats->arena, sizeof(**format));
        (*format)->owner = formats;
        (*format)->system = event->trace_system ?: "";
        (*format)->text = event->trace_format;
        parse_layout(*format, formats->are_trusted, &formats->arena);
    }
    return (*format)->name ? *format : NULL;
}

void trace_formats_free(struct trace_formats *formats)
{
    vec_each (format, &formats->by_event) {
        if (*format)
            vec_free(&(*format)->fields);
    }
    vec_free(&formats->by_event);
    map_free(&formats->constants);
    arena_free(&formats->arena);
}

bool trace_format_is(const struct trace_format *format, const char *name)
{
    size_t length = strcspn(name, ":");

    return format && strlen(format->system) == length &&
           memcmp(format->system, name, length) == 0 &&
           strcmp(format->name, name + length + 1) == 0;
}

const struct trace_field *trace_format_field(const struct trace_format *format, const char *name)
{
    return vec_find(field, &format->fields, strcmp(field->name, name) == 0);
}

static struct cursor bytes_at(const struct record *sample, uint64_t offset, uint64_t size)
{
    struct cursor raw = cursor_over(sample->sample.raw, sample->sample.raw_size);

    cursor_take(&raw, offset);
    return cursor_slice(&raw, size);
}

struct cursor trace_field_bytes(const struct trace_field *field, const struct record *sample)
{
    if (!field)
        return cursor_over(NULL, 0);

    struct cursor bytes = bytes_at(sample, field->offset, field->size);

    if (!field->is_dynamic)
        return bytes;

    uint32_t place = cursor_u32(&bytes);
    uint32_t origin = field->is_relative ? field->offset + field->size : 0;

    return bytes_at(sample, origin + (place & 0xffff), place >> 16);
}

uint64_t trace_field_item(const struct trace_field *field, const struct record *sample,
                          size_t index)
{
    if (!field)
        return 0;

    struct cursor bytes = trace_field_bytes(field, sample);

    cursor_take_array(&bytes, index, field->item_size);

    uint64_t value = field->item_size == 8   ? cursor_u64(&bytes)
                     : field->item_size == 4 ? cursor_u32(&bytes)
                     : field->item_size == 2 ? cursor_u16(&bytes)
                                             : cursor_u8(&bytes);
    uint64_t sign = field->is_signed ? 1ULL << (8 * field->item_size - 1) : 0;

    return (value ^ sign) - sign;
}

const char *trace_field_text(const struct trace_field *field, const struct record *sample,
                             char *text, size_t size)
{
    struct cursor bytes = trace_field_bytes(field, sample);
    size_t length = MIN(bytes.left, size - 1);

    if (length)
        memcpy(text, bytes.next, length);
    text[length] = '\0';
    return text;
}

/* A line is: 0xADDRESS : "STRING" */
static void read_constants(struct trace_formats *formats, const char *lines)
{
    char *rest = arena_string(&formats->arena, lines), *string;

    for (char *line; (line = strsep(&rest, "\n"));) {
        uint64_t address = strtoull(line, &string, 16);

        if (!address || !text_starts_with(string, " : \"") || !text_ends_with(string + 4, "\""))
            continue;
        string[strlen(string) - 1] = '\0';
        trace_unescape(string + 4);
        map_put(&formats->constants, address)->pointer = string + 4;
    }
}

const char *trace_format_constant(const struct trace_format *format, uint64_t address)
{
    struct trace_formats *formats = format->owner;

    while (formats->capture && formats->facts_read < formats->capture->facts.count) {
        const struct fact *fact = &formats->capture->facts.items[formats->facts_read++];

        if (strcmp(fact->key, FACT_TRACE_STRINGS) == 0)
            read_constants(formats, fact->value);
    }
    return map_get(&formats->constants, address);
}

void trace_strings_add(struct capture *capture, const char *text)
{
    for (size_t size; *text; text += size) {
        size = strnlen(text, FACT_SIZE);
        size += strcspn(text + size, "\n");
        size += text[size] == '\n';
        capture_add_fact(capture, FACT_TRACE_STRINGS, "%.*s", (int)size, text);
    }
}

size_t trace_unescape(char *text)
{
    char *out = text;

    for (const char *in = text; *in; in++) {
        bool is_escape = *in == '\\' && in[1];

        in += is_escape;
        *out++ = (char)(!is_escape ? *in : *in == 'n' ? '\n' : *in == 't' ? '\t' : *in);
    }
    *out = '\0';
    return (size_t)(out - text);
}

bool trace_flags_in_interrupt(uint64_t common_flags)
{
    return common_flags & (TRACE_FLAG_HARDIRQ | TRACE_FLAG_SOFTIRQ);
}
