#include "symbols/host/source_file.h"

#include <ctype.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io/file.h"
#include "base/text.h"
#include "symbols/files/rooted_file.h"

#define SOURCE_LIMIT (64 * MIB)
#define PACKAGED_SOURCES "/usr/src/debug/"

enum {
    TAB_WIDTH = 8,
    LONGEST_LINE = 1000 /* bytes; generated code can have a whole file on one */
};

/* As compilers count them: a line ends with LF, CR LF or CR. */
static void index_lines(struct source_file *file)
{
    const char *text = buffer_text(&file->contents);
    size_t size = file->contents.size;
    size_t next = text_mark_size(text);

    while (next < size) {
        vec_push(&file->line_starts, next);
        while (next < size && text[next] != '\n' && text[next] != '\r')
            next++;
        next += next < size && text[next] == '\r' && text[next + 1] == '\n' ? 2 : 1;
    }
}

static int try_path(struct source_file *file, const char *root, const char *folder,
                    const char *path, struct error *err)
{
    AUTO_FREE char *whole = string_format("%s%s", folder, path);
    struct stat about;
    int fd = rooted_file_open(root, whole, &file->path, err);

    if (fd < 0)
        return fd;
    file->modified = fstat(fd, &about) == 0 ? about.st_mtime : 0;
    close(fd);

    int status = file_read(file->path, SOURCE_LIMIT, &file->contents, err);

    if (!status)
        index_lines(file);
    return status;
}

/* OLD matches whole folder names only. */
static int try_map(struct source_file *file, const char *map, const char *path, struct error *err)
{
    const char *equals = strchrnul(map, '=');
    size_t length = (size_t)(equals - map);

    while (length && map[length - 1] == '/')
        length--;
    if (!*equals || strncmp(path, map, length) != 0 ||
        (length && path[length] && path[length] != '/'))
        return -ENOENT;

    /* A shell leaves the ~ in OLD=~/src alone. */
    const char *home = text_starts_with(equals, "=~/") ? getenv("HOME") : NULL;
    AUTO_FREE char *folder = string_format("%s%s%s", home ?: "", equals + (home ? 2 : 1),
                                           !length && path[0] != '/' ? "/" : "");

    return try_path(file, "", folder, path + length, err);
}

static int try_tree(struct source_file *file, const char *root, const char *path, struct error *err)
{
    int status = try_path(file, root, "/", path, err);

    return status == -ENOENT ? try_path(file, root, PACKAGED_SOURCES, path, err) : status;
}

int source_file_open(struct source_file *file, const char *path, const string_vec *maps,
                     const struct symbol_sources *sources, struct error *err)
{
    int status = -ENOENT;

    *file = (struct source_file){0};
    for (size_t i = 0; status == -ENOENT && i < maps->count; i++)
        status = try_map(file, maps->items[i], path, err);
    if (status == -ENOENT && sources->sysroot)
        status = try_tree(file, sources->sysroot, path, err);
    for (size_t i = 0; status == -ENOENT && i < sources->symbol_trees.count; i++)
        status = try_tree(file, sources->symbol_trees.items[i], path, err);

    /* The workstation's own packages are not the board's. */
    if (status == -ENOENT && !(sources->sysroot && text_starts_with(path, PACKAGED_SOURCES)))
        status = try_path(file, "", path[0] == '/' ? "" : "./", path, err);
    return status;
}

void source_file_close(struct source_file *file)
{
    free(file->path);
    buffer_free(&file->contents);
    vec_free(&file->line_starts);
    file->path = NULL;
}

bool source_file_append_line(const struct source_file *file, unsigned line, struct buffer *text)
{
    if (!line || line > file->line_starts.count)
        return false;

    const char *start = (const char *)file->contents.bytes + file->line_starts.items[line - 1];
    size_t length = 0, first = text->size;

    while (length < LONGEST_LINE && start[length] && !strchr("\r\n", start[length]))
        length++;
    while (length && isspace((unsigned char)start[length - 1]))
        length--;

    AUTO_FREE char *copy = memory_copy(start, length);

    for (char *rest = copy; rest;) {
        text_append(text, strsep(&rest, "\t"));
        if (rest)
            buffer_print(text, "%*s",
                         (int)(TAB_WIDTH - text_width(buffer_text(text) + first) % TAB_WIDTH), "");
    }
    return true;
}
