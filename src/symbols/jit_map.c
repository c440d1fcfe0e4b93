#include "symbols/jit_map.h"

#include "base/io/file.h"
#include "base/text.h"
#include "symbols/files/rooted_file.h"

#define MAP_SIZE_LIMIT (512 * MIB)

static void take_line(struct symbol_table *table, char *line)
{
    char *after_start, *after_size;
    uint64_t start = strtoull(line + text_mark_size(line), &after_start, 16);
    uint64_t size = strtoull(after_start, &after_size, 16);

    if (size && (*after_size == ' ' || *after_size == '\t'))
        symbol_table_add(table, start, size, text_trim(after_size));
}

static uint64_t end_of(const struct symbol_entry *range)
{
    return range->start + MIN(range->size, UINT64_MAX - range->start);
}

/*
 * Gives the range's name to each of its pieces that is still free. A free piece's `size` is 0. A
 * taken piece's is a number of pieces to skip, all taken; it grows with each pass, to keep this
 * fast.
 */
static void claim_pieces(struct symbol_table *pieces, const struct symbol_entry *range)
{
    struct symbol_entry *piece = (void *)symbol_table_floor(pieces, range->start);

    for (; piece->start < end_of(range); piece += piece->size) {
        if (piece->size)
            piece->size += piece[piece->size].size;
        else
            *piece = (struct symbol_entry){piece->start, .size = 1, range->name};
    }
}

/* Sorts the table and removes its overlaps. Each address goes to the last range that covers it. */
static void resolve_overlaps(struct symbol_table *table)
{
    AUTO_FREE_WITH(symbol_table_free) struct symbol_table pieces = {0};

    /* A piece runs from the start or end of one range to the next start or end of any. */
    vec_each (range, &table->entries) {
        vec_push(&pieces.entries, (struct symbol_entry){.start = range->start});
        vec_push(&pieces.entries, (struct symbol_entry){.start = end_of(range)});
    }
    symbol_table_sort(&pieces);
    while (table->entries.count)
        claim_pieces(&pieces, &table->entries.items[--table->entries.count]);

    /* Neighbouring pieces of one range are joined again. */
    vec_each (piece, &pieces.entries) {
        if (!piece->size || piece[1].start == piece->start)
            continue;
        if (!table->entries.count || vec_last(&table->entries)->name != piece->name)
            vec_push(&table->entries, (struct symbol_entry){piece->start, 0, piece->name});
        vec_last(&table->entries)->size += (uint32_t)(piece[1].start - piece->start);
    }
}

static void add_part(struct jit_map *map, struct symbol_table *table)
{
    if (table->entries.count)
        resolve_overlaps(vec_push(&map->parts, *table));
}

void jit_map_read(struct jit_map *map, FILE *in, bool is_growing)
{
    struct symbol_table table = {0};
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    ssize_t size;

    if (fseeko(in, (off_t)map->size_read, SEEK_SET) < 0)
        return;
    while (map->size_read < MAP_SIZE_LIMIT && (size = getline(&line, &capacity, in)) > 0) {
        if (is_growing && line[size - 1] != '\n')
            break;
        map->size_read += (uint64_t)size;
        take_line(&table, line);
    }
    add_part(map, &table);
}

void jit_map_read_dump(struct jit_map *map, FILE *in)
{
    struct symbol_table table = {0};

    jitdump_read(&map->dump, in, &table);
    add_part(map, &table);
}

static void read_and_close(struct jit_map *map, FILE *in, const char *path, bool is_growing)
{
    if (!in)
        return;
    if (text_ends_with(path, ".dump"))
        jit_map_read_dump(map, in);
    else
        jit_map_read(map, in, is_growing);
    fclose(in);
}

static bool try_file(struct jit_map *map, const char *root, const char *path,
                     struct module_files *files)
{
    AUTO_FREE char *shown = string_format("%s%s", root, path);
    struct error err;
    FILE *in = rooted_file_open_text(root, path, &err);

    if (!in) {
        module_files_note_attempt(files, shown, errno == ENOENT ? NULL : err.cause);
        return false;
    }
    read_and_close(map, in, path, false);
    files->name_list = arena_string(&files->arena, shown);
    return true;
}

static void search_file(struct jit_map *map, const struct file_search *search, const char *path,
                        struct module_files *files)
{
    if (path[0] != '/' || (search->sysroot && try_file(map, search->sysroot, path, files)))
        return;
    vec_each (tree, &search->trees) {
        if (try_file(map, *tree, strrchr(path, '/'), files))
            return;
    }
    if (search->is_local)
        try_file(map, "", path, files);
}

static long pid_in_own_namespace(long pid)
{
    AUTO_FREE char *status_path = string_format("/proc/%ld/status", pid);
    AUTO_FREE struct buffer status = {0};
    struct error ignored;

    if (file_read(status_path, 64 * KIB, &status, &ignored) < 0)
        return pid;

    char *field = strstr(buffer_text(&status), "\nNSpid:");
    if (field) {
        field += strlen("\nNSpid:");
        while (*field == '\t')
            pid = strtol(field, &field, 10);
    }
    return pid;
}

/* `own_path` lies in the process's root. `path`, in ours, serves once the process has gone. */
static void read_live(struct jit_map *map, long pid, const char *own_path, const char *path)
{
    AUTO_FREE char *root = string_format("/proc/%ld/root", pid);
    struct error ignored;

    read_and_close(map,
                   rooted_file_open_text(root, own_path, &ignored)
                       ?: rooted_file_open_text("", path, &ignored),
                   path, true);
}

/* A process in a container has its own /tmp, and names its map after the pid that it sees. */
static void load_live(struct jit_map *map, const struct module *module)
{
    long pid = strtol(path_name(module->path) + strlen("perf-"), NULL, 10);
    AUTO_FREE char *own_path = string_format("/tmp/perf-%ld.map", pid_in_own_namespace(pid));

    if (module->jitdump)
        read_live(map, pid, module->jitdump, module->jitdump);
    read_live(map, pid, own_path, module->path);
}

void jit_map_load(struct jit_map *map, const struct file_search *search,
                  const struct module *module, struct module_files *files)
{
    if (!text_starts_with(module->path, "/tmp/perf-"))
        return;
    if (search->sources->is_live) {
        load_live(map, module);
        return;
    }
    if (module->jitdump && !map->has_searched_dump)
        search_file(map, search, module->jitdump, files);
    if (!map->has_searched_map)
        search_file(map, search, module->path, files);
    map->has_searched_dump = module->jitdump;
    map->has_searched_map = true;
}

bool jit_map_find(const struct jit_map *map, uint64_t address, struct carried_symbol *symbol)
{
    for (size_t i = map->parts.count; i > 0; i--) {
        if (symbol_table_find(&map->parts.items[i - 1], address, symbol))
            return true;
    }
    return false;
}

void jit_map_free(struct jit_map *map)
{
    vec_each (part, &map->parts)
        symbol_table_free(part);
    vec_free(&map->parts);
    jitdump_free(&map->dump);
}
