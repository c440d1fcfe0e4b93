#include "hardware/board.h"

#include <strings.h>
#include <unistd.h>

#include "base/io/embedded.h"
#include "base/io/file.h"
#include "base/io/typed_ini.h"
#include "base/number.h"
#include "base/text.h"
#include "hardware/core_files.h"

#define BOARD_DIRECTORY "boards/"
#define BOARD_FILE_LIMIT (64 * KIB)

enum value_kind {
    VALUE_TEXT,
    VALUE_EVENT,
    VALUE_CACHE,
    VALUE_SIZE,
    VALUE_NUMBER,
    VALUE_COMPATIBLE, /* these two may be repeated */
    VALUE_QUIRK
};

#define FIELD(name) offsetof(struct board, name)

static const struct board_key {
    const char *section;
    const char *name;
    enum value_kind kind;
    size_t offset;
} keys[] = {
    {"caches", "l1i", VALUE_CACHE, FIELD(caches[BOARD_L1I])},
    {"caches", "l1d", VALUE_CACHE, FIELD(caches[BOARD_L1D])},
    {"caches", "l2", VALUE_CACHE, FIELD(caches[BOARD_L2])},
    {"caches", "l3", VALUE_CACHE, FIELD(caches[BOARD_L3])},
    {"caches", "line", VALUE_SIZE, FIELD(line_size)},
    {"board", "name", VALUE_TEXT, FIELD(name)},
    {"board", "no_pmu", VALUE_TEXT, FIELD(no_pmu_remedy)},
    {"dram", "read", VALUE_EVENT, FIELD(dram_read)},
    {"dram", "write", VALUE_EVENT, FIELD(dram_write)},
    {"dram", "total", VALUE_EVENT, FIELD(dram_total)},
    {"dram", "bytes_per_count", VALUE_NUMBER, FIELD(dram_bytes_per_count)},
    {"board", "compatible", VALUE_COMPATIBLE, FIELD(compatible)},
    {"board", "quirk", VALUE_QUIRK, FIELD(quirks)},
};

struct board_reader {
    struct board *board;
    int lines[COUNT_OF(keys)]; /* where each key was set */
};

static int refuse_key(const char *name, struct error *err)
{
    struct suggestion suggestion = {.typed = name};

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        suggestion_offer(&suggestion, keys[i].name);
    error_set(err, EINVAL, "unknown key '%s'", name);
    if (suggestion.best)
        return error_remedy(err, "Did you mean '%s'?", suggestion.best);
    return error_remedy(err, "The keys are [board] name, compatible, quirk, no_pmu; [caches] "
                             "l1i, l1d, l2, l3, line; [dram] read, write, total, bytes_per_count.");
}

static bool read_cache_size(char *text, uint64_t *size)
{
    text = text_trim(text);
    *size = 0;
    return strcasecmp(text, "none") == 0 || (number_parse_size(text, size) && *size >= KIB);
}

static bool read_cache(struct arena *arena, const char *value, uint64_t sizes[2])
{
    char *rest = arena_string(arena, value);

    if (!read_cache_size(strsep(&rest, ","), &sizes[0]))
        return false;
    sizes[1] = sizes[0];
    return !rest || read_cache_size(rest, &sizes[1]);
}

/* As a device tree spells them, too: "a,b", "c,d"; */
static void read_compatible(struct board *board, char *value)
{
    for (char *next = value; *next; next++) {
        if (strchr("\"';", *next) || (*next == ',' && (!next[1] || strchr(" \t\"", next[1]))))
            *next = ' ';
    }
    text_split_words(value, &board->arena, &board->compatible);
}

/* Returns what the value should have been, or NULL if it is good. */
static const char *store(struct board *board, const struct board_key *key, char *value)
{
    void *field = (char *)board + key->offset;

    if (!*value)
        return "a value";
    switch (key->kind) {
    case VALUE_TEXT:
        *(const char **)field = value;
        return NULL;
    case VALUE_EVENT:
        *(const char **)field = value;
        return text_ends_with(value, "/") && strchr(value, '/')[1] ? NULL
                                                                   : "an event, as PMU/EVENT/";
    case VALUE_SIZE:
        return number_parse_size(value, field) ? NULL : "a size, such as 64";
    case VALUE_NUMBER:
        return number_parse_double(value, field) && *(double *)field > 0 ? NULL
                                                                         : "a number above 0";
    case VALUE_COMPATIBLE:
        read_compatible(board, value);
        return NULL;
    case VALUE_QUIRK:
        vec_push(&board->quirks, value);
        return NULL;
    default:
        return read_cache(&board->arena, value, field)
                   ? NULL
                   : "a size with its unit (512K), one for each kind of core (512K, 1M) or none";
    }
}

static int read_key(void *context, const struct ini_setting *setting, struct error *err)
{
    struct board_reader *reader = context;
    const char *name = setting->name;
    const struct board_key *key = array_find(each, keys, strcmp(each->name, name) == 0);

    if (!key)
        return refuse_key(name, err);
    if (strcmp(setting->section, key->section) != 0) {
        error_set(err, EINVAL, "the key '%s' is not in its section", name);
        return error_remedy(err, "Put it under [%s], not [%s].", key->section, setting->section);
    }

    int *line = &reader->lines[key - keys];

    if (*line && key->kind < VALUE_COMPATIBLE)
        return error_set(err, EINVAL, "'%s' was already set on line %d", name, *line);
    *line = setting->line;

    const char *wanted = store(reader->board, key, setting->value);

    return wanted ? error_set(err, EINVAL, "'%s' takes %s, not '%s'", name, wanted, setting->value)
                  : 0;
}

int board_parse(struct board *board, const char *origin, const char *text, size_t size,
                struct error *err)
{
    struct board_reader reader = {.board = board};

    *board = (struct board){.dram_bytes_per_count = 1};
    if (typed_ini_read(origin, text, size, &board->arena, read_key, &reader, err) < 0)
        return -EINVAL;
    if (!board->name) {
        error_set(err, EINVAL, "%s does not name its board", origin);
        return error_remedy(err, "Add `name = ...` under [board].");
    }
    return 0;
}

static int load_embedded(struct board *board, const struct embedded_file *file, struct error *err)
{
    int status = board_parse(board, file->path, file->data, file->size, err);

    board->id = ini_file_id(file, &board->arena);
    return status;
}

int board_load(struct board *board, const char *name_or_path, struct error *err)
{
    AUTO_FREE_WITH(arena_free) struct arena arena = {0};
    AUTO_FREE struct buffer ids = {0}, text = {0};

    *board = (struct board){0};
    for (const struct embedded_file *file = embedded_files; file->path; file++) {
        if (!text_starts_with(file->path, BOARD_DIRECTORY))
            continue;

        const char *id = ini_file_id(file, &arena);

        buffer_print(&ids, " %s", id);
        if (strcmp(typed_ini_plain_name(&arena, id), typed_ini_plain_name(&arena, name_or_path)) ==
            0)
            return load_embedded(board, file, err);
    }
    if (strpbrk(name_or_path, "/.") || access(name_or_path, F_OK) == 0)
        return file_read(name_or_path, BOARD_FILE_LIMIT, &text, err)
                   ?: board_parse(board, name_or_path, (const char *)text.bytes, text.size, err);
    error_usage(err, "'%s' is neither a known board nor a file", name_or_path);
    return error_remedy(err, "The boards are:%s", buffer_text(&ids));
}

static bool load_compatible(struct board *board, const char *wanted)
{
    struct error ignored;

    for (const struct embedded_file *file = embedded_files; file->path; file++) {
        if (!text_starts_with(file->path, BOARD_DIRECTORY) || !strstr(file->data, wanted))
            continue;
        load_embedded(board, file, &ignored);
        if (string_vec_has(&board->compatible, wanted))
            return true;
        board_free(board);
    }
    return false;
}

bool board_recognise(struct board *board, const char *compatible, size_t size)
{
    AUTO_FREE char *strings = memory_copy(compatible, size);

    *board = (struct board){0};
    for (size_t offset = 0; offset < size; offset += strlen(strings + offset) + 1) {
        if (strings[offset] && load_compatible(board, strings + offset))
            return true;
    }
    return false;
}

void board_free(struct board *board)
{
    vec_free(&board->compatible);
    vec_free(&board->quirks);
    arena_free(&board->arena);
    *board = (struct board){0};
}
