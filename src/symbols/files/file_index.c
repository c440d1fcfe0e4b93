#include "symbols/files/file_index.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/io/file.h"
#include "base/text.h"

/* A build tree is mostly these, and none of them is ever mapped. */
static bool is_build_input(const char *path)
{
    static const char *const endings[] = {".o", ".c", ".h", ".cpp", ".d", ".a", ".dwo", ".cmd"};

    return array_find(ending, endings, text_ends_with(path, *ending));
}

static void add_file(struct file_index *index, const char *path)
{
    struct elf_image *image;
    struct error ignored;

    /* A system has thousands, so only those with the name of a sampled one are ever inflated. */
    if (kernel_module_is_compressed(path)) {
        vec_push(&index->files, (struct indexed_file){.path = arena_string(&index->arena, path)});
        return;
    }

    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

    if (fd < 0 || elf_image_open(fd, path, &image, &ignored) < 0)
        return;
    vec_push(&index->files,
             (struct indexed_file){arena_string(&index->arena, path), image->build_id,
                                   image->build_id.size ? 0 : elf_image_code_hash(image)});
    elf_image_close(image);
}

static int is_worth_a_look(const struct dirent *entry)
{
    const char *name = entry->d_name;

    return strcmp(name, ".") != 0 && strcmp(name, "..") != 0 && strcmp(name, ".git") != 0 &&
           (entry->d_type == DT_DIR || !is_build_input(name));
}

static void add_folder(struct file_index *index, const char *folder, bool follows_links)
{
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_worth_a_look, alphasort);

    for (int i = 0; i < count; i++) {
        AUTO_FREE char *path = string_format("%s/%s", folder, entries[i]->d_name);
        struct stat file;

        free(entries[i]);
        if (lstat(path, &file) < 0)
            continue;
        if (S_ISDIR(file.st_mode))
            add_folder(index, path, follows_links);
        else if ((!follows_links || stat(path, &file) == 0) && S_ISREG(file.st_mode) &&
                 file.st_size >= (off_t)sizeof(Elf64_Ehdr))
            add_file(index, path);
    }
}

void file_index_add(struct file_index *index, const char *path, bool follows_links)
{
    struct stat file;

    if (stat(path, &file) == 0 && S_ISREG(file.st_mode))
        add_file(index, path);
    else
        add_folder(index, path, follows_links);
}

void file_index_free(struct file_index *index)
{
    vec_free(&index->files);
    arena_free(&index->arena);
}
