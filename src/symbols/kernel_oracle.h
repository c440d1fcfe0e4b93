/*
 * Asks the running kernel for the name of one address, through an eBPF program that is attached to
 * nothing. A recording needs few names, and the kernel takes 0.1 s or more to print them all.
 */
#pragma once

#include "capture/module.h"

/* A zeroed one is closed. */
struct kernel_oracle {
    int descriptors[3];
    char *answer; /* NULL unless it is open */
    struct arena names;
    struct map boundaries; /* the function's name, by the address of a label such as _stext */
};

/* False without root, eBPF or Linux 5.13, and on an architecture where perch uses no eBPF. */
bool kernel_oracle_open(struct kernel_oracle *oracle);

/*
 * Sets *symbol for a runtime address. The oracle must be open; the name lasts until it is closed.
 * Unless `module` is NULL, the symbol must belong to that kernel module, named as in "[ext4]".
 */
bool kernel_oracle_find(struct kernel_oracle *oracle, uint64_t address, const char *module,
                        struct carried_symbol *symbol);
void kernel_oracle_close(struct kernel_oracle *oracle);
