/* Reads ELF files from a live process's memory. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * Rebuilds, in memory, a file that can no longer be opened. `base` is the runtime address of its
 * offset 0. The copy has the code, the build-id, the unwind tables and the dynamic symbols, but no
 * section headers or variables. Returns a descriptor or -errno; a file over 64 MiB fails.
 */
int loaded_elf_copy(int tid, uint64_t base);

/* A part of a file that is mapped at an address. */
struct loaded_range {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
};

/*
 * Whether the address range `*memory` holds a copy of the code of the ELF file `fd`, at that code's
 * address. Up to 1 KiB is compared. If so, narrows `*memory` to the code's pages and sets its file
 * offset. `mapped` is any mapping of that file in the process.
 */
bool loaded_elf_find_code(int tid, int fd, struct loaded_range mapped, struct loaded_range *memory);
