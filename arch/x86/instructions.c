/* Encodings: Intel 64 and IA-32 Architectures Software Developer's Manual, volume 2, appendix A. */
#include "arch/x86/instructions.h"

enum {
    LONGEST_INSTRUCTION = 15,
    PREFIX_EVEX = 0x62,
    PREFIX_VEX2 = 0xc5,
    PREFIX_XOP = 0x8f,
};

/*
 * What follows each opcode:  . nothing   m ModRM   b, w, z an immediate of 1, 2, or 2 or 4 bytes
 * B, Z ModRM and then b or z   d 4 bytes   e 3 bytes   a an address   v as wide as the operand
 * t ModRM, and an immediate for TEST   p it is a prefix   V a VEX, EVEX or XOP prefix   x invalid
 */
static const char one_byte_forms[] = "mmmmbzxxmmmmbzx.mmmmbzxxmmmmbzxx"
                                     "mmmmbzpxmmmmbzpxmmmmbzpxmmmmbzpx"
                                     "pppppppppppppppp................"
                                     "xxVmppppzZbB....bbbbbbbbbbbbbbbb"
                                     "BZxBmmmmmmmmmmmm..........x....."
                                     "aaaa....bz......bbbbbbbbvvvvvvvv"
                                     "BBw.VVBZe.w..bx.mmmmxxx.mmmmmmmm"
                                     "bbbbbbbbddxb....p.pp..tt......mm";
static const char two_byte_forms[] = "mmmmx.....x.xm.Bmmmmmmmmmmmmmmmm"
                                     "mmmmxxxxmmmmmmmm......x.mxBxxxxx"
                                     "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmmBBBBmmm.mmxxmmmm"
                                     "ddddddddddddddddmmmmmmmmmmmmmmmm"
                                     "...mBmxx...mBmmmmmmmmmmmmmBmmmmm"
                                     "mmBmBBBm........mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm";

static char read_vector_form(struct cursor *bytes, unsigned prefix)
{
    unsigned first = cursor_u8(bytes), map = prefix == PREFIX_VEX2 ? 1 : first & 7;

    cursor_take(bytes, prefix == PREFIX_EVEX ? 2 : prefix != PREFIX_VEX2);

    unsigned opcode = cursor_u8(bytes);

    if (prefix == PREFIX_XOP) /* its maps count from 8 */
        return (char)(map == 0 ? 'B' : map == 1 ? 'm' : 'Z');
    if (map == 1 && strchr("B.", two_byte_forms[opcode]))
        return two_byte_forms[opcode];
    return map == 3 ? 'B' : 'm';
}

static char read_opcode(struct cursor *bytes, struct x86_encoding *encoding)
{
    uint8_t byte;

    while (one_byte_forms[byte = cursor_u8(bytes)] == 'p') {
        encoding->prefix_count++;
        encoding->rex = byte >> 4 == 4 ? byte : 0;
        encoding->repeat = byte == 0xf2 || byte == 0xf3 ? byte : encoding->repeat;
        encoding->is_narrow |= byte == 0x66;
        encoding->has_short_address |= byte == 0x67;
        encoding->is_locked |= byte == 0xf0;
        encoding->is_untracked |= byte == 0x3e;
        encoding->has_null_segment |= byte < 0x40;
        encoding->has_segment_base |= byte == 0x64 || byte == 0x65;
    }
    encoding->opcode = byte;
    encoding->is_vector =
        one_byte_forms[byte] == 'V' || (byte == PREFIX_XOP && bytes->left && *bytes->next & 0x38);
    if (encoding->is_vector)
        return read_vector_form(bytes, byte);
    if (byte != 0x0f)
        return one_byte_forms[byte];
    byte = cursor_u8(bytes);
    encoding->opcode = TWO_BYTES + byte;
    cursor_take(bytes, byte == 0x38 || byte == 0x3a);
    return two_byte_forms[byte];
}

static void read_operand(struct cursor *bytes, struct x86_encoding *encoding)
{
    encoding->modrm = cursor_u8(bytes);

    unsigned mode = encoding->modrm >> 6, base = encoding->modrm & 7;

    if (mode != 3 && base == 4)
        base = (encoding->sib = cursor_u8(bytes)) & 7;
    if (mode == 2 || (mode == 0 && base == 5))
        encoding->displacement = (int32_t)cursor_u32(bytes);
    else if (mode == 1)
        encoding->displacement = signed_bit_field(cursor_u8(bytes), 0, 8);
}

static unsigned immediate_size(char form, const struct x86_encoding *encoding)
{
    unsigned operand = encoding->is_narrow && !(encoding->rex & REX_W) ? 2 : 4;

    switch (form) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'e':
        return 3;
    case 'd':
        return 4;
    case 'z':
    case 'Z':
        return operand;
    case 'v':
        return encoding->rex & REX_W ? 8 : operand;
    case 'a':
        return encoding->has_short_address ? 4 : 8;
    case 't':
        return encoding->modrm & 0x30 ? 0 : encoding->opcode & 1 ? operand : 1;
    default:
        return 0;
    }
}

struct x86_encoding x86_parse(const struct code *code, size_t offset)
{
    struct cursor bytes = code_cursor(code, offset);
    struct x86_encoding encoding = {0};
    size_t left = bytes.left;
    char form = read_opcode(&bytes, &encoding);

    if (strchr("mBZt", form))
        read_operand(&bytes, &encoding);

    unsigned size = immediate_size(form, &encoding);
    struct cursor immediate = cursor_slice(&bytes, size);

    encoding.immediate =
        size == 1 ? signed_bit_field(cursor_u8(&immediate), 0, 8) : (int32_t)cursor_u32(&immediate);
    if (form == 'x' || bytes.overrun || left - bytes.left > LONGEST_INSTRUCTION)
        return encoding;
    encoding.size = (uint8_t)(left - bytes.left);
    if ((encoding.modrm & 0xc7) == 5)
        encoding.relative_field = (uint8_t)(encoding.size - size - 4);
    return encoding;
}
