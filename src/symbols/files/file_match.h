/* Checks candidate files against a module's build-id or code hash, and keeps the best matches. */
#pragma once

#include "capture/capture.h"
#include "symbols/debug_reader.h"

/* The reason to trust a candidate when the capture has no build-id or code hash for it. */
enum file_claim {
    CLAIM_NONE,
    CLAIM_LOCAL, /* at the recorded path on the recording machine; must predate the capture */
    CLAIM_USER,  /* named by --vmlinux, or at the recorded path in --sysroot */
};

/* Set `capture`, `debug_reader`, `module` and `files`, and zero the rest. */
struct file_match {
    const struct capture *capture;
    const struct debug_reader *debug_reader; /* may be NULL */
    const struct module *module;
    struct module_files *files;

    /* The caller sets this while it tries places that should hold the right build. */
    bool is_expected;
    /* The first file refused while `is_expected`: another build, unverifiable, or bad ELF. */
    struct file_attempt miss;
    bool miss_lacks_proof; /* `miss` could not be verified, so it may be the right file */
};

/*
 * Formats a path, opens it inside `root` (see rooted_file.h), and passes the file to
 * file_match_offer. If it cannot be opened, the reason goes into `files->attempts`. Does nothing
 * once the match is complete, or if the path was tried before.
 */
void file_match_try(struct file_match *match, enum file_claim claim, const char *root,
                    const char *path_format, ...) PRINTF_LIKE(4);

/* Takes over `image`: keeps it in `files`, or closes it if it is refused or adds nothing. */
void file_match_offer(struct file_match *match, enum file_claim claim, struct elf_image *image);

/* Whether the binary, a .symtab and DWARF have all been found, so the search can stop. */
bool file_match_is_complete(const struct file_match *match);

/* Whether a file with a .symtab or DWARF was found, or a Go binary, which keeps its names. */
bool file_match_has_names(const struct file_match *match);

/* The file name in the binary's .gnu_debuglink, or NULL. */
const char *file_match_debug_link(const struct file_match *match);
