#include "base/text.h"

#include <ctype.h>
#include <locale.h>
#include <stdarg.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

/* Output is UTF-8 whatever the environment says: a board seldom has a locale. */
__attribute__((constructor)) static void use_utf8(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
}

static bool reorders_text(wchar_t character)
{
    return (character >= 0x202a && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

static bool is_plain(char letter)
{
    return letter >= ' ' && letter <= '~';
}

/* The length of the printable character at `text`, or 0 if there is none. */
static size_t printable_length(const char *text, size_t *columns)
{
    mbstate_t state = {0};
    wchar_t character;

    *columns = 1;
    if (is_plain(*text))
        return 1;

    size_t length = mbrtowc(&character, text, strnlen(text, 4), &state);

    if (length == 0 || length > 4 || !iswprint((wint_t)character) || reorders_text(character))
        return 0;
    *columns = (size_t)MAX(wcwidth(character), 0);
    return length;
}

static size_t clean_prefix_length(const char *text)
{
    size_t total = 0;
    size_t columns;

    while (is_plain(text[total]))
        total++;
    for (size_t length; text[total] && (length = printable_length(text + total, &columns));)
        total += length;
    return total;
}

void text_print(FILE *out, const char *text)
{
    while (*text) {
        size_t length = clean_prefix_length(text);

        fwrite(text, 1, length, out);
        text += length;
        if (*text)
            fprintf(out, "\\x%02x", (unsigned char)*text++);
    }
}

void text_print_line(FILE *out, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    AUTO_FREE char *line = string_vformat(format, arguments);
    va_end(arguments);
    text_print(out, line);
    fputc('\n', out);
}

void text_print_prefixed(FILE *out, const char *prefix, const char *lines)
{
    while (*lines) {
        int length = (int)strcspn(lines, "\n");

        fprintf(out, "%s%.*s\n", prefix, length, lines);
        lines += length + (lines[length] == '\n');
    }
}

void text_append(struct buffer *buffer, const char *text)
{
    while (*text) {
        size_t length = clean_prefix_length(text);

        buffer_put(buffer, text, length);
        text += length;
        if (*text)
            buffer_print(buffer, "\\x%02x", (unsigned char)*text++);
    }
}

void text_add_sentence(struct buffer *buffer, const char *format, ...)
{
    char text[2048];

    FORMAT_ARGUMENTS(text, format);
    if (buffer->size)
        buffer_put(buffer, " ", 1);
    text_append(buffer, text);
}

char *text_clean(struct arena *arena, const char *text)
{
    AUTO_FREE struct buffer buffer = {0};

    if (!text[clean_prefix_length(text)])
        return arena_string(arena, text);
    text_append(&buffer, text);
    return arena_copy(arena, buffer.bytes, buffer.size);
}

/* Walks as far as `limit` columns allow. Returns the bytes walked, and gives their columns. */
static size_t measure(const char *clean, size_t limit, size_t *width)
{
    size_t size = 0;
    size_t columns;

    while (size < limit && is_plain(clean[size]))
        size++;
    for (*width = size; clean[size]; *width += columns) {
        size_t length = printable_length(clean + size, &columns);

        if (*width + columns > limit)
            break;
        size += length ? length : 1;
    }
    return size;
}

size_t text_width(const char *clean)
{
    size_t width;

    measure(clean, SIZE_MAX, &width);
    return width;
}

size_t text_fit(const char *clean, size_t columns)
{
    size_t width;

    return measure(clean, columns, &width);
}

void text_print_wrapped(FILE *out, const char *text, size_t column)
{
    enum {
        PAGE_WIDTH = 80
    };
    AUTO_FREE struct buffer clean = {0};
    size_t used = 0;

    text_append(&clean, text);

    char *rest = buffer_text(&clean);

    for (const char *word; (word = strsep(&rest, " ")); used += text_width(word)) {
        if (used && column + used + 1 + text_width(word) > PAGE_WIDTH) {
            fprintf(out, "\n%*s", (int)column, "");
            used = 0;
        } else if (used) {
            fputc(' ', out);
            used++;
        }
        fputs(word, out);
    }
    fputc('\n', out);
}

void text_print_labelled(FILE *out, const char *label, const char *text)
{
    fputs(label, out);
    text_print_wrapped(out, text, strlen(label));
}

static bool looks_like_formula(const char *text)
{
    char *end;

    if (!*text || !strchr("=+-@", *text) || !text[1])
        return false;
    (void)strtod(text, &end);
    return *end != '\0';
}

void text_print_csv(FILE *out, const char *text, const char *separator)
{
    AUTO_FREE struct buffer field = {0};

    if (looks_like_formula(text))
        buffer_put(&field, "'", 1);
    text_append(&field, text);

    const char *clean = buffer_text(&field);

    if (strchr(clean, '"') || strstr(clean, separator)) {
        fputc('"', out);
        for (; *clean; clean++) {
            if (*clean == '"')
                fputc('"', out);
            fputc(*clean, out);
        }
        fputc('"', out);
    } else {
        fputs(clean, out);
    }
}

void text_append_shell_word(struct buffer *buffer, const char *text)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,:/@%";

    if (*text && !text[strspn(text, plain)]) {
        buffer_put_text(buffer, text);
        return;
    }
    buffer_put(buffer, "'", 1);
    for (; *text; text++) {
        if (*text == '\'')
            buffer_put(buffer, "'\\''", 4);
        else
            buffer_put(buffer, text, 1);
    }
    buffer_put(buffer, "'", 1);
}

void text_add_shell_word(struct buffer *line, const char *text)
{
    buffer_put_text(line, line->size ? " " : "");
    text_append_shell_word(line, text);
}

char *text_lower(char *text)
{
    for (char *letter = text; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return text;
}

char *text_trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;

    size_t length = strlen(text);

    while (length && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text;
}

void text_split_words(const char *text, struct arena *arena, string_vec *words)
{
    char *rest;

    for (char *word = strtok_r(arena_string(arena, text), " \t", &rest); word;
         word = strtok_r(NULL, " \t", &rest))
        vec_push(words, word);
}

extern bool text_starts_with(const char *text, const char *prefix);

bool text_is_one_of(const char *text, const char *const *choices, size_t count)
{
    return items_find(choice, choices, count, strcmp(text, *choice) == 0);
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);

    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

enum {
    LONGEST_SUGGESTED_WORD = 63
};

static int fold(char character)
{
    return character == '-' ? '_' : tolower((unsigned char)character);
}

/* Any distance above `limit` may be given as limit + 1. */
static size_t edit_distance(const char *typed, size_t typed_length, const char *candidate,
                            size_t limit)
{
    size_t length = strlen(candidate);
    size_t row[LONGEST_SUGGESTED_WORD + 1];

    if (length > typed_length + limit || typed_length > length + limit)
        return limit + 1;
    for (size_t i = 0; i <= typed_length; i++)
        row[i] = i;
    for (; *candidate; candidate++) {
        int letter = fold(*candidate);
        size_t diagonal = row[0]++;
        size_t least = row[0];

        for (size_t i = 1; i <= typed_length; i++) {
            size_t replaced = diagonal + (fold(typed[i - 1]) != letter);
            size_t skipped = MIN(row[i], row[i - 1]) + 1;

            diagonal = row[i];
            row[i] = MIN(replaced, skipped);
            least = MIN(least, row[i]);
        }
        if (least > limit)
            return limit + 1;
    }
    return row[typed_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
    size_t length = strlen(suggestion->typed);

    if (length > LONGEST_SUGGESTED_WORD)
        return;

    size_t limit = 1 + length / 4;
    size_t distance = edit_distance(suggestion->typed, length, candidate, limit);

    if (distance <= limit && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
