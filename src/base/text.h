/*
 * String helpers, and safe printing of untrusted names. "Clean text" is valid UTF-8 without control
 * characters: any other byte is spelt \xNN. Cleaning twice changes nothing more. An output format
 * must still escape its own syntax.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/vec.h"

/* Prints `text` as clean text. Does not allocate. */
void text_print(FILE *out, const char *text);

/* Prints a formatted line as clean text, and a newline. */
void text_print_line(FILE *out, const char *format, ...) PRINTF_LIKE(2);

/* Prints each line of `lines` after `prefix`. Does not clean them. */
void text_print_prefixed(FILE *out, const char *prefix, const char *lines);

/* Appends `text` as clean text. */
void text_append(struct buffer *buffer, const char *text);

/*
 * Appends a formatted sentence as clean text, with a space before it unless `buffer` is empty. The
 * sentence is cut at 2 KiB.
 */
void text_add_sentence(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);

char *text_clean(struct arena *arena, const char *text);

/* Whether a byte of UTF-8 is not the first of its character. */
static inline bool text_continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* Terminal columns that clean text takes. */
size_t text_width(const char *clean);

/* How many bytes of clean text fit in `columns`. */
size_t text_fit(const char *clean, size_t columns);

/*
 * Prints `text` as clean text, wrapped at 80 columns, and a newline. The caller has printed up to
 * `column`, and later lines are indented to it.
 */
void text_print_wrapped(FILE *out, const char *text, size_t column);

/* Prints `label`, which is plain ASCII, then `text` beside it as text_print_wrapped does. */
void text_print_labelled(FILE *out, const char *label, const char *text);

/*
 * Prints one CSV field as clean text, quoted if needed. If a spreadsheet would take the text for a
 * formula, an apostrophe goes before it.
 */
void text_print_csv(FILE *out, const char *text, const char *separator);

/* Appends `text` as one POSIX shell word, quoted if needed. It is not made clean. */
void text_append_shell_word(struct buffer *buffer, const char *text);

/* The same, but puts a space first unless `line` is empty. */
void text_add_shell_word(struct buffer *line, const char *text);

/* Cuts white space from the end in place, and returns a pointer past any at the start. */
char *text_trim(char *text);

/* Lowers the case of ASCII letters in place, and returns `text`. */
char *text_lower(char *text);

/* 3 if `text` starts with a UTF-8 byte order mark, or else 0. */
static inline size_t text_mark_size(const char *text)
{
    return text[0] == '\xef' && text[1] == '\xbb' && text[2] == '\xbf' ? 3 : 0;
}

/* Splits `text` at spaces and tabs, and appends the words. They live in `arena`. */
void text_split_words(const char *text, struct arena *arena, string_vec *words);

inline bool text_starts_with(const char *text, const char *prefix)
{
    return __builtin_strncmp(text, prefix, __builtin_strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix);
bool text_is_one_of(const char *text, const char *const *choices, size_t count);

static inline bool string_vec_has(const string_vec *texts, const char *text)
{
    return text_is_one_of(text, texts->items, texts->count);
}

/* "Did you mean" for a mistyped word: set `typed`, offer each candidate, then read `best`. */
struct suggestion {
    const char *typed;
    const char *best; /* a candidate, not copied; NULL while none is close */
    size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);
