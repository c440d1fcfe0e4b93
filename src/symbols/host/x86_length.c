#include "symbols/host/x86_length.h"

enum {
    PREFIX_EVEX = 0x62,
    PREFIX_VEX3 = 0xc4,
    PREFIX_VEX2 = 0xc5,
    MAP_0F = 1,
    MAP_0F3A = 3,
};

static bool has_immediate(unsigned map, unsigned opcode)
{
    return map == MAP_0F3A ||
           (map == MAP_0F && ((opcode >= 0x70 && opcode <= 0x73) || opcode == 0xc2 ||
                              (opcode >= 0xc4 && opcode <= 0xc6)));
}

/* The ModRM byte, and the SIB byte and displacement that it calls for. */
static void skip_operand(struct cursor *code)
{
    unsigned modrm = cursor_u8(code), mode = modrm >> 6, base = modrm & 7;

    if (mode != 3 && base == 4)
        base = cursor_u8(code) & 7;
    cursor_take(code, mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
}

size_t x86_vector_length(struct cursor code)
{
    size_t size = code.left;
    unsigned prefix = cursor_u8(&code), first = cursor_u8(&code);
    unsigned map = prefix == PREFIX_VEX2 ? MAP_0F : first & 7;

    if (prefix != PREFIX_EVEX && prefix != PREFIX_VEX3 && prefix != PREFIX_VEX2)
        return 0;
    cursor_take(&code, prefix == PREFIX_EVEX ? 2 : prefix == PREFIX_VEX3);

    unsigned opcode = cursor_u8(&code);

    skip_operand(&code);
    cursor_take(&code, has_immediate(map, opcode));
    return code.overrun ? 0 : size - code.left;
}
