/*
 * Turns module offsets (see capture/module.h) into names and lines. It finds a module's files on
 * first use, and refuses those of another build. Results live as long as the symbolizer, unless a
 * comment says otherwise. It serves one thread at a time.
 */
#pragma once

#include "capture/capture.h"
#include "symbols/debug_reader.h"
#include "symbols/files/module_files.h"
#include "symbols/symbol_sources.h"

struct symbolizer;

/* Fails as file_search_init does, or if --kallsyms is unusable. *result is then NULL. */
int symbolizer_create(const struct symbol_sources *sources, struct capture *capture,
                      struct symbolizer **result, struct error *err);

/* Harmless on NULL. */
void symbolizer_destroy(struct symbolizer *symbolizer);

const struct symbol_sources *symbolizer_sources(const struct symbolizer *symbolizer);

/* The search that finds the modules' files, for opening related ones such as dwz's. */
struct file_search *symbolizer_file_search(struct symbolizer *symbolizer);

/* Silences file_search_find's warnings. Refused files are still listed in module_files.attempts. */
void symbolizer_stop_warning(struct symbolizer *symbolizer);

/* Calls elf_image_release_pages for each file. */
void symbolizer_release_pages(struct symbolizer *symbolizer);

struct symbol {
    const char *name;     /* clean and demangled; MODULE+0xSTART if there is no name */
    const char *raw_name; /* as the symbol table has it; NULL if there is no name */
    uint64_t start;       /* a module offset; the one asked for, if nothing is known */
    uint64_t size;        /* 0 if unknown */

    const char *parameters; /* clean; "(int) const" for a C++ function, and else "" */
};

struct symbol symbolizer_find(struct symbolizer *symbolizer, struct module *module,
                              uint64_t offset);

/*
 * As symbolizer_find, but the name is not demangled or cached. It is "" for a function known only
 * by its range, as from an unwind table. False if nothing is known.
 */
bool symbolizer_find_raw(struct symbolizer *symbolizer, struct module *module, uint64_t offset,
                         struct carried_symbol *symbol);

/*
 * The module's files. The result is never NULL, but its `binary` and `debug` may be. The first call
 * for a module searches for the files, and may print a warning.
 */
const struct module_files *symbolizer_files(struct symbolizer *symbolizer, struct module *module);

/*
 * For the recorder: `image` is the module's binary, and now belongs to the symbolizer. If the
 * module has a file already, `image` is closed. Otherwise this sets the module's `is_go`, and its
 * code hash if there is no build-id.
 */
void symbolizer_adopt(struct symbolizer *symbolizer, struct module *module,
                      struct elf_image *image);

/*
 * For the recorder: closes the module's files, which invalidates raw names read from them. Call
 * unwinder_forget first. Only carried symbols then name its code, until symbolizer_adopt.
 */
void symbolizer_forget(struct symbolizer *symbolizer, struct module *module);

struct resume_hook {
    void (*call)(void *context, struct module *module); /* it may call symbolizer_forget */
    void *context;
};

/*
 * For the recorder: frees what was read from an adopted image, raw names included. The module must
 * have one. Call unwinder_forget first. The next use of its files resumes the image and calls
 * `on_resume`, which is required. All modules share the last hook that was given.
 */
void symbolizer_suspend(struct symbolizer *symbolizer, struct module *module,
                        struct resume_hook on_resume);

/* Takes over `info` as the module's DWARF. If it returns false, the caller still owns `info`. */
bool symbolizer_adopt_debug_info(struct symbolizer *symbolizer, struct module *module,
                                 struct debug_info *info);

/* For the recorder: does the slow set-up for kernel names before the first sample needs it. */
void symbolizer_prepare_kernel(struct symbolizer *symbolizer);

/*
 * Starts slow reads on other threads. If `module` is the kernel and perch did not record the
 * capture, it reads kallsyms. It inflates as much of the module's DWARF as `detail` needs,
 * provided that symbolizer_files has been called for the module. It does nothing without a debug
 * reader.
 */
void symbolizer_read_ahead(struct symbolizer *symbolizer, struct module *module,
                           enum source_detail detail);

/*
 * Sets *frames to the line at `offset`, then that of each call that inlined it. Returns the count:
 * 0 without line information. Names are clean and demangled. The array is good until the next call.
 * With DETAIL_INLINES the frames have no files or lines.
 */
size_t symbolizer_source(struct symbolizer *symbolizer, struct module *module, uint64_t offset,
                         enum source_detail detail, const struct source_frame **frames);
