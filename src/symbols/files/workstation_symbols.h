/*
 * Under `perch-host remote`, the board can ask for the symbols of a stripped file. The question is
 * a `struct symbol_request`. The answer is a 32-bit size, and an ELF file of that size or nothing.
 */
#pragma once

#include "symbols/elf/elf_image.h"

struct symbol_request {
    uint64_t code_hash; /* for a file without a build-id */
    struct build_id build_id;
    char path[1019];
};

/* A socket that leads to the workstation, or -1. */
extern int workstation_socket;

/* Whether the search for a module's files asks the workstation about each stripped one. */
extern bool workstation_offers_names;

/*
 * Asks for a debug file for `binary`, which the board has at `path`, and blocks until the answer
 * comes. The file holds a .symtab with functions and mapping symbols. The caller closes it. NULL
 * without a workstation, or if the workstation has no symbols.
 */
struct elf_image *workstation_symbols_fetch(const struct elf_image *binary, const char *path);
