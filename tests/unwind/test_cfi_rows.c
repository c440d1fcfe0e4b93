/* Every row of real files' call frame information, against binutils' readelf. */
#include "tests/support/unit.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/text.h"
#include "symbols/elf/cfi_row.h"

/* Instructions that compilers seldom write. An escape is an instruction's own bytes. */
#define RARE_INSTRUCTIONS                                                                       \
    ".cfi_startproc; nop; .cfi_val_offset 3, -16; .cfi_register 6, 12; .cfi_undefined 13; nop;" \
    ".cfi_remember_state; .cfi_offset 14, 24; .cfi_escape 0x12, 6, 0x7c; .skip 300;"            \
    ".cfi_remember_state; .cfi_same_value 3; .cfi_escape 0x13, 0x7a, 0x15, 15, 0x7e; nop;"      \
    ".cfi_restore_state; .cfi_escape 0x2e, 16, 0x06, 6, 0x05, 12, 5; .skip 70000;"              \
    ".cfi_restore_state; .cfi_escape 0x16, 3, 2, 0x77, 8; nop; .cfi_restore 3; nop; .cfi_endproc"

struct source {
    const char *command; /* makes or links the file $F */
    bool is_debug_frame;
    size_t least_rows;
};

/* Vector registers get a number past REGISTER_LIMIT. */
static unsigned register_number(const char *name, const struct cfi_row *row)
{
    static const char *const x86[] = {"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp"};

    for (unsigned number = 0; number < COUNT_OF(x86); number++) {
        if (text_starts_with(name, x86[number]))
            return number;
    }
    if (strcmp(name, "ra") == 0)
        return row->return_column;
    if (text_starts_with(name, "sp"))
        return 31;
    return strchr("rx", name[0]) && name[1] <= '9' ? (unsigned)atoi(name + 1) : REGISTER_LIMIT;
}

/* readelf writes "u" both for an undefined register and for one that is not mentioned. */
static bool column_agrees(struct cfi_column column, const char *cell)
{
    static const char *const formats[] = {
        [CFI_SAME_VALUE] = "s",       [CFI_UNDEFINED] = "u",  [CFI_OFFSET] = "c%+d",
        [CFI_VAL_OFFSET] = "v%+d",    [CFI_REGISTER] = "r%d", [CFI_EXPRESSION] = "exp",
        [CFI_VAL_EXPRESSION] = "vexp"};
    AUTO_FREE char *ours = string_format(formats[column.rule], column.value);

    return strcmp(ours, cell) == 0 || (column.rule == CFI_SAME_VALUE && strcmp(cell, "u") == 0);
}

static bool row_agrees(const struct cfi_row *row, const string_vec *names, const string_vec *cells)
{
    const char *cfa = cells->items[1];
    size_t next = 2;

    if (row->cfa_expression ? strcmp(cfa, "exp") != 0
                            : register_number(cfa, row) != row->cfa_register ||
                                  atoi(cfa + strcspn(cfa, "+-")) != row->cfa_offset)
        return false;
    for (size_t i = 2; i < names->count; i++, next++) {
        unsigned number = register_number(names->items[i], row);

        next += cells->items[next][0] == '('; /* the name that follows a register's number */
        if (number < REGISTER_LIMIT && !column_agrees(row->columns[number], cells->items[next]))
            return false;
    }
    return true;
}

static size_t compare_rows(struct cfi_table *table, FILE *listing)
{
    AUTO_FREE_WITH(arena_free) struct arena arena = {0};
    AUTO_FREE string_vec names = {0}, cells = {0};
    uint64_t end = 0; /* of the FDE whose rows follow, or 0 among the rows of a CIE */
    bool is_wanted_table = false;
    size_t count = 0;
    char line[1024];

    while (fgets(line, sizeof(line), listing)) {
        string_vec *words = strstr(line, " LOC ") ? &names : &cells;
        struct cfi_row row;

        line[strcspn(line, "\n")] = '\0';
        words->count = 0;
        text_split_words(line, &arena, words);
        if (text_starts_with(line, "Contents of")) {
            is_wanted_table = table->is_debug_frame == !!strstr(line, "debug_frame");
        } else if (strstr(line, " CIE") || strstr(line, " ZERO ")) {
            end = 0;
        } else if (strstr(line, " FDE ")) {
            bool is_dropped = !strtoull(strstr(line, "pc=") + 3, NULL, 16);

            end = is_dropped ? 0 : strtoull(strstr(line, "..") + 2, NULL, 16);
        } else if (is_wanted_table && words == &cells && cells.count &&
                   strtoull(line, NULL, 16) < end) {
            if (!cfi_row_find(table, strtoull(line, NULL, 16), &row) ||
                !row_agrees(&row, &names, &cells))
                fail_msg("readelf has another row: %s", line);
            count++;
        }
    }
    return count;
}

TEST(rows_are_those_that_readelf_gives)
{
    const struct source *source = *state;
    char folder[] = "/tmp/perch-cfi-XXXXXX";
    AUTO_FREE char *path = string_format("%s/file", mkdtemp(folder));
    AUTO_FREE char *command = string_format("F=%s; %s", path, source->command);
    AUTO_FREE char *lister = string_format("LC_ALL=C readelf -wN -wF %s", path);
    struct cfi_table table = {0};
    struct elf_image *image;
    struct error err;

    assert_int_equal(system(command), 0);

    int fd = open(path, O_RDONLY);
    FILE *listing = popen(lister, "r");

    assert_int_equal(elf_image_open(fd, path, &image, &err), 0);
    (source->is_debug_frame ? cfi_table_open_debug_frame : cfi_table_open_eh_frame)(&table, image);
    assert_in_range(compare_rows(&table, listing), source->least_rows, SIZE_MAX);
    assert_int_equal(pclose(listing), 0);
    cfi_table_close(&table);
    elf_image_close(image);
    close(fd);
    unlink(path);
    rmdir(folder);
}

#define LIBRARY(system, name) "ln -s $(" system "-gcc -print-file-name=" name ") $F"
#define COMPRESSED(way)                                          \
    "arm-linux-gnueabihf-objcopy --compress-debug-sections=" way \
    " $(arm-linux-gnueabihf-gcc -print-file-name=libubsan.so) $F"
#define BUILT(compiler) compiler " -O2 -w -D_GNU_SOURCE -o $F tests/workloads/bare_stat.c"
#define ROWS_OF(name, ...)                                                         \
    {                                                                              \
        name, rows_are_those_that_readelf_gives, .initial_state = &(struct source) \
        {                                                                          \
            __VA_ARGS__                                                            \
        }                                                                          \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        ROWS_OF("glibc_for_aarch64", LIBRARY("aarch64-linux-gnu", "libc.so.6"), false, 10000),
        ROWS_OF("glibc_for_x86_64", LIBRARY("x86_64-linux-gnu", "libc.so.6"), false, 10000),
        ROWS_OF("cxx_with_personalities", LIBRARY("aarch64-linux-gnu", "libstdc++.so.6"), false,
                10000),
        ROWS_OF("debug_frame_of_thumb_code", LIBRARY("arm-linux-gnueabihf", "libubsan.so"), true,
                1000),
        ROWS_OF("static_program_without_an_index", BUILT("x86_64-linux-gnu-gcc -static"), false,
                1000),
        ROWS_OF("compressed_64_bit_dwarf",
                BUILT("clang --target=aarch64-linux-gnu -gdwarf-5 -gdwarf64 -gz -fno-unwind-tables "
                      "-fno-asynchronous-unwind-tables"),
                true, 2),
        ROWS_OF("compressed_by_zstd", COMPRESSED("zstd"), true, 1000),
        ROWS_OF("compressed_in_gnus_way", COMPRESSED("zlib-gnu"), true, 1000),
        ROWS_OF("rare_instructions",
                "echo '" RARE_INSTRUCTIONS
                "' | x86_64-linux-gnu-gcc -x assembler -shared -nostdlib -o $F -",
                false, 7),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
