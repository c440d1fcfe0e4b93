/*
 * The ELF files that the symbolizer has open. Each is closed once no process maps it, so that its
 * space and its mount are free again, and at once if it is overwritten.
 */
#pragma once

#include "capture/machine.h"
#include "record/processes/mapped_files.h"
#include "unwind/unwinder.h"

/* Set `files`, `symbolizer` and `unwinder`, and zero the rest. */
struct held_files {
    struct mapped_files *files;
    struct symbolizer *symbolizer;
    struct unwinder *unwinder;
    bool may_suspend; /* set it if nobody keeps an image pointer from one record to the next */

    VEC(struct held_file) all; /* by module id */
    VEC(uint32_t) active;      /* the ids of those not suspended, oldest first */
    uint64_t swept_changes; /* the machine's change count at the last sweep with nothing unused */
};

/*
 * Takes over `image`, from mapped_files_take, and makes it the module's binary. If the module has
 * an intact binary already, closes `image` instead. False if the file has been overwritten.
 */
bool held_files_adopt(struct held_files *held, struct module *module, struct mapped_file *file,
                      struct elf_image *image);

/*
 * If `may_suspend` is set and more than 64 files are active, suspends the excess with
 * symbolizer_suspend. Call it between samples.
 */
void held_files_suspend_excess(struct held_files *held);

/* Closes the active files that have been overwritten. Call it before each batch of samples. */
void held_files_drop_overwritten(struct held_files *held);

/*
 * Closes the files that no process has mapped for 200 ms. Call it after each batch. Returns true if
 * some unmapped file is still open, so that it should be called again soon.
 */
bool held_files_drop_unused(struct held_files *held, const struct machine *machine);

void held_files_free(struct held_files *held);
