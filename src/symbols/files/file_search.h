/* Searches sysroots, build trees and caches for a module's binary and debug file. */
#pragma once

#include "capture/capture.h"
#include "symbols/files/file_index.h"
#include "symbols/files/module_files.h"
#include "symbols/symbol_sources.h"

struct file_search {
    const struct capture *capture;
    const struct symbol_sources *sources;
    bool is_local; /* the capture was made on this machine */
    bool is_quiet; /* print no warnings */

    /* --sysroot and --symbols, without a trailing slash. */
    const char *sysroot; /* or NULL */
    string_vec trees;

    struct file_index index; /* of the trees */
    struct file_index kernel_modules;
    bool has_index, has_kernel_modules;
    struct arena arena;
};

/*
 * Fails if the path given to --sysroot, --symbols or --vmlinux is unreadable, or if one of the last
 * two names a single file that is not ELF. Files inside a folder are not checked. Call
 * file_search_free even after a failure.
 */
int file_search_init(struct file_search *search, const struct symbol_sources *sources,
                     const struct capture *capture, struct error *err);
void file_search_free(struct file_search *search);

/*
 * Sets `files->binary` and `files->debug` to the best files found. The binary may be set already.
 * Warns if no names were found and a file in an expected place was refused.
 */
void file_search_find(struct file_search *search, const struct module *module,
                      struct module_files *files);

/*
 * Finds and opens the dwz file of `owner`. `path` and `build_id` come from `owner`'s
 * .gnu_debugaltlink. Returns NULL if it is not found. The caller closes the result.
 */
struct elf_image *file_search_find_shared(struct file_search *search, const struct elf_image *owner,
                                          const char *path, const struct build_id *build_id);

/* Whether libdw may open `path` itself: see rooted_file_is_harmless. */
bool file_search_allows(const struct file_search *search, const char *path);

/* The path of perf's build-id cache, which the caller frees. NULL without a home folder. */
char *file_search_perf_cache(void);

/*
 * The path of the module's file in perch's cache, which the caller frees; the debug file's adds
 * ".debug". NULL without a home folder, or if the module has neither build-id nor code hash.
 */
char *module_cache_path(const struct module *module);
