/* Chooses the kallsyms that belongs to a capture's kernel, and names its addresses from it. */
#pragma once

#include "kernel/work.h"
#include "symbols/files/file_search.h"
#include "symbols/kallsyms.h"
#include "symbols/kernel_oracle.h"

/* Set `search` and zero the rest. */
struct kernel_names {
    struct file_search *search;
    struct kallsyms list;
    struct kernel_oracle oracle; /* used in place of `list` when sampling live, if it opens */
    char *path;                  /* of the list; NULL while there is none */
    bool has_searched;
    bool is_usable; /* `list` fits the capture's kernel */
    uint64_t shift; /* a runtime address minus that in `list`, which may be of another boot */

    struct {
        struct work work; /* its thread owns `list` and `status` until it is finished */
        FILE *in;
        char *path;
        int status;
    } ahead;
};

/* Reads the list at `path`, in place of a search. kernel_names_attach still checks that it fits. */
int kernel_names_load(struct kernel_names *names, const char *path, struct error *err);

/* Has another thread read the list that kernel_names_attach will most likely choose. */
void kernel_names_read_ahead(struct kernel_names *names);

/*
 * For a recorder: opens the oracle or, failing that, reads /proc/kallsyms now, unless
 * `skips_running_kernel` is set. It does nothing if the kernel hides its addresses, or if a list is
 * already loaded. A failure is silent.
 */
void kernel_names_prepare(struct kernel_names *names);

/*
 * The first call chooses the oracle or a list, and warns if the list is another kernel's. Each call
 * sets `files->name_list` if that source covers `module`, or may add to `files->attempts`.
 */
void kernel_names_attach(struct kernel_names *names, const struct module *module,
                         struct module_files *files);

/* Call kernel_names_attach first. `offset` and the symbol's start are module offsets. */
bool kernel_names_find(struct kernel_names *names, const struct module *module, uint64_t offset,
                       struct carried_symbol *symbol);

void kernel_names_free(struct kernel_names *names);

/*
 * Sets `files->kernel_shift` to vmlinux's KASLR shift. If the capture does not show the shift, this
 * warns and closes vmlinux, except on an architecture without KASLR: there the shift is 0.
 */
void kernel_find_image_shift(const struct module *kernel, struct module_files *files);
