#include "symbols/files/file_match.h"

#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "symbols/elf/elf_symbols.h"
#include "symbols/files/rooted_file.h"

/* A file's richness is the sum of these, so DWARF outweighs all the rest. */
enum {
    HAS_DEBUG_FRAME = 1,
    HAS_SYMBOLS = 2,
    HAS_DWARF = 4
};

static int richness(const struct elf_image *image)
{
    struct elf_symbols symbols;
    struct elf_section section;

    if (!image)
        return -1;
    return HAS_DWARF * elf_image_has_dwarf(image) +
           HAS_SYMBOLS * elf_symbols_open(image, SHT_SYMTAB, &symbols) +
           HAS_DEBUG_FRAME * elf_image_section(image, ".debug_frame", &section);
}

const char *file_match_debug_link(const struct file_match *match)
{
    GElf_Word crc;

    return match->files->binary ? dwelf_elf_gnu_debuglink(match->files->binary->elf, &crc) : NULL;
}

/* Whether `image` is the binary's own debug file, or its unstripped twin. */
static bool is_kin_of(const struct elf_image *binary, const struct elf_image *image)
{
    GElf_Word crc;

    if (binary->build_id.size)
        return build_id_equal(&binary->build_id, &image->build_id);
    if (image->has_code)
        return elf_image_code_hash(image) == elf_image_code_hash(binary);
    return dwelf_elf_gnu_debuglink(binary->elf, &crc) &&
           crc == crc32_z(0, image->bytes, image->size);
}

static bool predates_capture(const struct capture *capture, const char *path)
{
    uint64_t recorded = capture_fact_number(capture, FACT_FILE_MODIFIED_NS);
    struct stat file;

    return stat(path, &file) == 0 &&
           (uint64_t)file.st_ctim.tv_sec * NS_PER_S + (uint64_t)file.st_ctim.tv_nsec <= recorded;
}

static int check_claim(const struct file_match *match, enum file_claim claim,
                       const struct elf_image *image, struct error *err)
{
    const struct arch_ops *arch = capture_arch(match->capture);

    /* A 32-bit recorder may report a 64-bit kernel as 32-bit. */
    if (arch && image->arch != arch && image->arch != arch->compat && image->arch->compat != arch)
        return error_set(err, ESTALE, "it is built for %s, not %s", image->arch->name, arch->name);
    if (claim == CLAIM_NONE)
        return error_set(err, ENOKEY, "the capture has no build-id to check it against");
    if (claim == CLAIM_LOCAL && !predates_capture(match->capture, image->path))
        return error_set(err, ENOKEY,
                         "the capture has no build-id for it, and it may have changed since");
    return 0;
}

static int check_identity(const struct file_match *match, enum file_claim claim,
                          const struct elf_image *image, struct error *err)
{
    const struct module *module = match->module;

    if (module->build_id.size) {
        if (build_id_equal(&module->build_id, &image->build_id))
            return 0;
        return error_set(err, ESTALE, "its build-id is %s, not %s",
                         image->build_id.size ? build_id_format(&image->build_id).text : "missing",
                         build_id_format(&module->build_id).text);
    }
    if (match->files->binary)
        return is_kin_of(match->files->binary, image)
                   ? 0
                   : error_set(err, ESTALE, "it is of another build than the binary");
    if (!module->code_hash)
        return check_claim(match, claim, image, err);
    if (!image->has_code)
        return error_set(err, ENODATA, "without a build-id, only its binary can vouch for it");
    if (elf_image_code_hash(image) != module->code_hash)
        return error_set(err, ESTALE, "its code differs from the code that ran");
    return 0;
}

/* -ESTALE is for another build, -ENOKEY for want of proof, and -ENOEXEC for an unreadable file. */
static void refuse(struct file_match *match, const char *path, int status, const struct error *err)
{
    module_files_note_attempt(match->files, path, status == -ENOENT ? NULL : err->cause);
    if (!match->is_expected || match->miss.path ||
        (status != -ESTALE && status != -ENOKEY && status != -ENOEXEC))
        return;
    match->miss = *vec_last(&match->files->attempts);
    match->miss_lacks_proof = status == -ENOKEY;
}

static void keep(struct module_files *files, struct elf_image *image)
{
    struct elf_image *poorer = image;

    if (!files->binary && image->has_code)
        files->binary = image;
    if (richness(image) > richness(files->debug)) {
        poorer = files->debug;
        files->debug = image;
    }
    if (poorer && poorer != files->binary) {
        module_files_note_attempt(files, poorer->path, "it matches, but adds nothing");
        elf_image_close(poorer);
    }
}

void file_match_offer(struct file_match *match, enum file_claim claim, struct elf_image *image)
{
    const struct module *module = match->module;
    struct error err;
    int status = check_identity(match, claim, image, &err);

    if (status < 0) {
        refuse(match, image->path, status, &err);
        elf_image_close(image);
        return;
    }
    if (!match->files->debug && !module->build_id.size && !module->code_hash)
        match->files->is_unverified = true;
    keep(match->files, image);
}

static bool was_tried(const struct module_files *files, const char *path)
{
    return vec_any(attempt, &files->attempts, strcmp(attempt->path, path) == 0) ||
           (files->binary && strcmp(files->binary->path, path) == 0) ||
           (files->debug && strcmp(files->debug->path, path) == 0);
}

static int open_image(const struct file_match *match, int fd, const char *path,
                      struct elf_image **image, struct error *err)
{
    if (!kernel_module_is_compressed(path))
        return elf_image_open(fd, path, image, err);
    if (!match->debug_reader)
        return error_set(err, ENOTSUP, "it is compressed, which perch-host reads");
    return match->debug_reader->inflate_kernel_module(fd, path, image, err);
}

void file_match_try(struct file_match *match, enum file_claim claim, const char *root,
                    const char *path_format, ...)
{
    char path[PATH_MAX];

    if (file_match_is_complete(match))
        return;
    FORMAT_ARGUMENTS(path, path_format);

    AUTO_FREE char *shown =
        string_format("%s%s%s", root, root[0] && path[0] != '/' ? "/" : "", path);
    AUTO_FREE char *resolved = NULL;
    struct elf_image *image = NULL;
    struct error err;

    if (was_tried(match->files, shown))
        return;
    int fd = rooted_file_open(root, path, &resolved, &err), status = fd;
    if (fd >= 0) {
        status =
            was_tried(match->files, resolved) ? 0 : open_image(match, fd, resolved, &image, &err);
        close(fd);
    }
    if (status < 0)
        refuse(match, shown, status, &err);
    if (image)
        file_match_offer(match, claim, image);
}

bool file_match_is_complete(const struct file_match *match)
{
    return match->files->binary && richness(match->files->debug) >= HAS_DWARF + HAS_SYMBOLS;
}

bool file_match_has_names(const struct file_match *match)
{
    const struct module_files *files = match->files;

    return richness(files->debug) >= HAS_SYMBOLS || (files->binary && files->binary->is_go);
}
