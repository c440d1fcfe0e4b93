#include "arch/system_calls.h"

#include <stdlib.h>
#include <string.h>

#include "base/io/embedded.h"
#include "base/map.h"

/* In the order of mk/system_calls.sh, which describes the text. */
enum table {
    TABLE_ARM64 = 1,
    TABLE_ARM,
    TABLE_X86_64,
    TABLE_I386,
    TABLE_ERRORS,
};

enum {
    TEXT_LIMIT = 32 * 1024,
};

#ifndef SYSTEM_CALL_TABLES
#define SYSTEM_CALL_TABLES "build/generated/system_calls_all.gz"
#endif

__asm__(".section .rodata\n"
        "system_calls_start: .incbin \"" SYSTEM_CALL_TABLES "\"\n"
        "system_calls_end:\n"
        ".text");

extern const uint8_t system_calls_start[], system_calls_end[];

static void unpack(struct map *names)
{
    static char text[TEXT_LIMIT];
    uint32_t table = 0, number = 0;

    embedded_unpack(system_calls_start, (uintptr_t)system_calls_end - (uintptr_t)system_calls_start,
                    text, sizeof(text) - 1);
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && *line;) {
        table += *line == '+';
        if (*line == '+' || *line == '=')
            number = (uint32_t)strtoul(line + 1, NULL, 10);
        else
            map_put(names, map_pair(table, number++))->pointer = line;
    }
}

static const char *find(enum table table, uint32_t number)
{
    static struct map names;

    if (!names.count)
        unpack(&names);
    return map_get(&names, map_pair(table, number));
}

const char *system_call_name(const struct arch_ops *kernel, bool is_compat, uint32_t number)
{
    if (kernel == &arch_x86)
        return find(is_compat ? TABLE_I386 : TABLE_X86_64, number);
    return find(is_compat || kernel == &arch_arm ? TABLE_ARM : TABLE_ARM64, number);
}

const char *system_error_name(uint32_t code)
{
    return find(TABLE_ERRORS, code);
}
