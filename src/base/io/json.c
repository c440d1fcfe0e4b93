#include "base/io/json.h"

#include <cjson/cJSON.h>
#include <inttypes.h>
#include <math.h>

#include "base/number.h"
#include "base/text.h"

static void print_quoted(FILE *out, const char *text)
{
    AUTO_FREE struct buffer clean = {0};

    text_append(&clean, text);

    cJSON string = {.type = cJSON_String, .valuestring = buffer_text(&clean)};
    AUTO_FREE char *quoted = memory_check(cJSON_PrintUnformatted(&string));

    fputs(quoted, out);
}

static void start_line(const struct json *json)
{
    if (!json->compact)
        fprintf(json->out, "\n%*s", (int)(2 * json->depth), "");
}

static void start_value(struct json *json, const char *key)
{
    if (json->depth) {
        if (json->has_sibling)
            fputc(',', json->out);
        start_line(json);
    }
    if (key) {
        print_quoted(json->out, key);
        fputs(json->compact ? ":" : ": ", json->out);
    }
    json->has_sibling = true;
}

static void open_level(struct json *json, const char *key, bool is_array)
{
    start_value(json, key);
    fputc(is_array ? '[' : '{', json->out);
    json->array_levels = json->array_levels << 1 | is_array;
    json->depth++;
    json->has_sibling = false;
}

void json_begin_document(struct json *json, FILE *out, unsigned schema)
{
    *json = (struct json){.out = out};
    json_object(json, NULL);
    json_u64(json, "schema", schema);
}

void json_object(struct json *json, const char *key)
{
    open_level(json, key, false);
}

void json_array(struct json *json, const char *key)
{
    open_level(json, key, true);
}

void json_end(struct json *json)
{
    json->depth--;
    if (json->has_sibling)
        start_line(json);
    fputc(json->array_levels & 1 ? ']' : '}', json->out);
    json->array_levels >>= 1;
    json->has_sibling = true;
    if (!json->depth)
        fputc('\n', json->out);
}

void json_literal(struct json *json, const char *key, const char *text)
{
    start_value(json, key);
    fputs(text, json->out);
}

void json_string(struct json *json, const char *key, const char *value)
{
    start_value(json, key);
    if (value)
        print_quoted(json->out, value);
    else
        fputs("null", json->out);
}

void json_strings(struct json *json, const char *key, const string_vec *values)
{
    json_array(json, key);
    vec_each (value, values)
        json_string(json, NULL, *value);
    json_end(json);
}

void json_double(struct json *json, const char *key, double value)
{
    json_literal(json, key, isfinite(value) ? format_short("%.15g", value).text : "null");
}

void json_thousandths(struct json *json, const char *key, uint64_t value)
{
    start_value(json, key);
    fprintf(json->out, "%" PRIu64 ".%03u", value / 1000, (unsigned)(value % 1000));
}

void json_u64(struct json *json, const char *key, uint64_t value)
{
    json_known_u64(json, key, true, value);
}

void json_known_u64(struct json *json, const char *key, bool is_known, uint64_t value)
{
    start_value(json, key);
    fprintf(json->out, is_known ? "%" PRIu64 : "null", value);
}

void json_i64(struct json *json, const char *key, int64_t value)
{
    json_known_i64(json, key, true, value);
}

void json_known_i64(struct json *json, const char *key, bool is_known, int64_t value)
{
    start_value(json, key);
    fprintf(json->out, is_known ? "%" PRId64 : "null", value);
}

void json_bool(struct json *json, const char *key, bool value)
{
    json_literal(json, key, value ? "true" : "false");
}

void json_null(struct json *json, const char *key)
{
    json_string(json, key, NULL);
}

void json_id(struct json *json, const char *key, int32_t id)
{
    json_known_i64(json, key, id >= 0, id);
}
