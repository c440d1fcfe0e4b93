#include "hardware/core_files.h"

#include <ctype.h>
#include <fnmatch.h>
#include <strings.h>

#include "base/io/file.h"
#include "base/text.h"

static bool is_core_file(const struct embedded_file *file)
{
    return text_starts_with(file->path, "arch/") && strstr(file->path, "/cores/");
}

/* Tables of events are kept apart, so that identifying a core does not read through them. */
static bool is_core_or_table(const struct embedded_file *file)
{
    return text_starts_with(file->path, "arch/") && text_ends_with(file->path, ".ini");
}

const char *ini_file_id(const struct embedded_file *file, struct arena *arena)
{
    const char *name = path_name(file->path);

    return arena_copy(arena, name, strcspn(name, "."));
}

const struct embedded_file *core_file_by_id(const char *id)
{
    for (const struct embedded_file *file = embedded_files; file->path; file++) {
        const char *name = path_name(file->path);

        if (strncasecmp(name, id, strlen(id)) == 0 && name[strlen(id)] == '.' &&
            is_core_or_table(file))
            return file;
    }
    return NULL;
}

static bool matches_any(char *patterns, const char *text)
{
    while (patterns) {
        if (fnmatch(strsep(&patterns, " "), text, FNM_CASEFOLD) == 0)
            return true;
    }
    return false;
}

/* "ARM Cortex-A53", cortex_a53 and A53 all become a53, in place. */
static const char *shorten_name(char *name)
{
    static const char *const prefixes[] = {"armv7", "armv8", "armv9", "arm", "cortex", "neoverse"};
    char *end = name;

    for (const char *letter = name; *letter; letter++) {
        if (isalnum((unsigned char)*letter))
            *end++ = (char)tolower((unsigned char)*letter);
    }
    *end = '\0';
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (text_starts_with(name, prefixes[i]) && name[strlen(prefixes[i])])
            name += strlen(prefixes[i]);
    }
    return name;
}

static bool is_same_name(char *name, const char *typed)
{
    AUTO_FREE char *copy = string_copy(typed);

    return strcmp(shorten_name(name), shorten_name(copy)) == 0;
}

/* What follows `start`, such as "match = ", on a line of a core's file. Or NULL. */
static const char *find_value(const struct embedded_file *file, const char *start)
{
    for (const char *line = is_core_file(file) ? file->data : ""; (line = strchr(line, '\n'));) {
        if (*++line == *start && text_starts_with(line, start))
            return line + strlen(start);
    }
    return NULL;
}

/* Every run searches all the files, so this reads one line of each instead of parsing it. */
static const struct embedded_file *search_files(const char *start,
                                                bool (*matches)(char *value, const char *wanted),
                                                const char *wanted)
{
    for (const struct embedded_file *file = embedded_files; file->path; file++) {
        const char *line = find_value(file, start);

        if (!line)
            continue;

        AUTO_FREE char *value = memory_copy(line, strcspn(line, "\n"));

        if (matches(value, wanted))
            return file;
    }
    return NULL;
}

const char *core_identify(const char *identity, const char *pmu_name, struct arena *arena)
{
    const char *text = arena_format(arena, "%s/%s", identity, pmu_name);
    const struct embedded_file *file = search_files("match = ", matches_any, text)
                                           ?: search_files("fallback = ", matches_any, text);

    return file ? ini_file_id(file, arena) : GENERIC_CORE;
}

void core_list_ids(struct arena *arena, string_vec *ids)
{
    for (const struct embedded_file *file = embedded_files; file->path; file++) {
        if (find_value(file, "match = "))
            vec_push(ids, ini_file_id(file, arena));
    }
}

void core_list_event_names(struct arena *arena, string_vec *names)
{
    for (const struct embedded_file *file = embedded_files; file->path; file++) {
        const char *line =
            is_core_or_table(file) ? strstr(embedded_text(file, arena), "[events]") : NULL;

        while (line && (line = strchr(line + 1, '\n')) && line[1] != '[') {
            if (isalpha((unsigned char)line[1]))
                text_split_words(arena_copy(arena, line + 1, strcspn(line + 1, "=")), arena, names);
        }
    }
}

/* An id need not be like its name, as in kryo-2xx-gold for "Kryo 2xx Gold (Cortex-A73)". */
const struct embedded_file *core_file_by_name(const char *typed)
{
    const struct embedded_file *file = core_file_by_id(typed);

    if (!file) {
        for (file = embedded_files; file->path; file++) {
            const char *name = path_name(file->path);
            AUTO_FREE char *id = memory_copy(name, strcspn(name, "."));

            if (is_core_file(file) && is_same_name(id, typed))
                break;
        }
    }
    /* A file without a name only holds what several cores share. */
    if (file->path && find_value(file, "name = "))
        return file;
    return search_files("name = ", is_same_name, typed);
}
