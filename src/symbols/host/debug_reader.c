#include "symbols/host/compressed_elf.h"
#include "symbols/host/debug_info.h"

const struct debug_reader host_debug_reader = {
    .inflate_elf = compressed_elf_from_xz,
    .inflate_kernel_module = compressed_elf_open,
    .open = debug_info_open,
    .close = debug_info_close,
    .find = debug_info_find,
};
