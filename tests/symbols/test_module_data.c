#include "tests/support/unit.h"

#include "symbols/host/data/module_data.h"

enum {
    SLOT = 0x3000,
    VARIABLE = 0x4000
};

/* A library with one GOT slot, as ld --emit-relocs leaves it. */
struct library {
    Elf64_Ehdr header;
    Elf64_Shdr sections[5];
    uint64_t slot;
    Elf64_Rela dynamic, debug;
    char names[8];
};

#define CONTENTS(field) \
    .sh_offset = offsetof(struct library, field), .sh_size = sizeof(((struct library *)0)->field)

static const struct library library = {
    .header = {.e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
               .e_type = ET_DYN,
               .e_machine = EM_AARCH64,
               .e_version = EV_CURRENT,
               .e_shoff = offsetof(struct library, sections),
               .e_shentsize = sizeof(Elf64_Shdr),
               .e_shnum = 5,
               .e_shstrndx = 1},
    .sections =
        {
            [1] = {.sh_type = SHT_STRTAB, CONTENTS(names)},
            [2] = {.sh_name = 1, .sh_type = SHT_PROGBITS, .sh_addr = SLOT, CONTENTS(slot)},
            [3] = {.sh_type = SHT_RELA, .sh_flags = SHF_ALLOC, CONTENTS(dynamic)},
            [4] = {.sh_type = SHT_RELA, CONTENTS(debug)},
        },
    .dynamic = {SLOT, ELF64_R_INFO(0, R_AARCH64_RELATIVE), VARIABLE},
    .debug = {SLOT, ELF64_R_INFO(1, R_AARCH64_ABS32), 0},
    .names = "\0.got",
};

TEST(a_relocation_of_the_dwarf_leaves_the_got_alone)
{
    struct module_files files = {0};
    struct module_data module = {.files = &files};
    struct error err;
    int64_t number;
    bool is_address;

    assert_int_equal(elf_image_from_memory(&library, sizeof(library), "", &files.binary, &err), 0);
    assert_true(module_data_constant(&module, SLOT, sizeof(uint64_t), &number, &is_address));
    assert_true(is_address);
    assert_int_equal(number, VARIABLE);
    module_data_free(&module);
    module_files_free(&files);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_relocation_of_the_dwarf_leaves_the_got_alone),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
