/*
 * usage: touch_lines LINES PASSES [write]
 * Reads, or writes, one byte in each of LINES 64-byte cache lines, PASSES times over. When they
 * are many more than a cache holds, that is LINES * PASSES refills.
 */
#include <stdio.h>
#include <stdlib.h>

enum {
    LINE_BYTES = 64
};

__attribute__((noipa)) static void read_lines(volatile char *memory, size_t lines)
{
    for (size_t line = 0; line < lines; line++)
        (void)memory[line * LINE_BYTES];
}

__attribute__((noipa)) static void write_lines(volatile char *memory, size_t lines)
{
    for (size_t line = 0; line < lines; line++)
        memory[line * LINE_BYTES] = 1;
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs("usage: touch_lines LINES PASSES [write]\n", stderr);
        return 2;
    }
    size_t lines = strtoul(argv[1], NULL, 10);
    char *memory = calloc(lines, LINE_BYTES);
    if (!memory)
        return 1;

    for (long pass = atol(argv[2]); pass > 0; pass--)
        (argc > 3 ? write_lines : read_lines)(memory, lines);
    free(memory);
    return 0;
}
