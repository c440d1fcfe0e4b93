#include "base/io/typed_ini.h"

#include <ctype.h>
#include <ini.h>

#include "base/text.h"

#define NO_BREAK_SPACE "\xc2\xa0" /* as in text copied from a web page */

struct ini_reader {
    struct arena *arena;
    ini_taker *take;
    void *context;
    struct error *err;
    int failed_line;
};

char *typed_ini_plain_name(struct arena *arena, const char *typed)
{
    char *name = text_trim(arena_string(arena, typed));

    for (char *next = name; *next; next++)
        *next = *next == ' ' || *next == '-' ? '_' : (char)tolower((unsigned char)*next);
    return name;
}

/* Without its quotes, or a comment that starts with #. */
static char *plain_value(struct arena *arena, const char *typed)
{
    char *value = arena_string(arena, typed);
    char *closing = *value == '"' || *value == '\'' ? strrchr(value + 1, *value) : NULL;

    for (char *next = closing ? closing : value; *next; next++) {
        if (isspace((unsigned char)next[0]) && next[1] == '#')
            next[1] = '\0';
    }
    text_trim(value);
    if (closing && !closing[1]) {
        *closing = '\0';
        value++;
    }
    return text_trim(value);
}

static int read_line(void *context, const char *section, const char *name, const char *value,
                     int line)
{
    struct ini_reader *reader = context;
    struct arena *arena = reader->arena;
    struct ini_setting setting = {typed_ini_plain_name(arena, section),
                                  typed_ini_plain_name(arena, name), plain_value(arena, value),
                                  line};

    if (!reader->failed_line && reader->take(reader->context, &setting, reader->err) < 0)
        reader->failed_line = line;
    return !reader->failed_line;
}

int typed_ini_read(const char *origin, const char *text, size_t size, struct arena *arena,
                   ini_taker *take, void *context, struct error *err)
{
    struct ini_reader reader = {arena, take, context, err, 0};

    if (size && memchr(text, '\0', size)) {
        error_set(err, EINVAL, "%s holds NUL bytes: it is UTF-16, or not text", origin);
        return error_remedy(err, "Save it as UTF-8.");
    }

    char *lines = arena_copy(arena, text, size);

    for (char *next = lines; (next = strchr(next, '\r')); next++)
        *next = next[1] == '\n' ? ' ' : '\n';
    for (char *next = lines; (next = strstr(next, NO_BREAK_SPACE));) {
        next[1] = ' ';
        memmove(next, next + 1, strlen(next));
    }

    int line = ini_parse_string(lines, read_line, &reader);

    if (!line)
        return 0;
    if (line != reader.failed_line)
        error_set(err, EINVAL, "this is neither a [section] nor a key = value");
    error_context(err, "%s, line %d", origin, line);
    return -EINVAL;
}
