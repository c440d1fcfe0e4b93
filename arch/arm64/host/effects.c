#include <capstone/capstone.h>

#include "arch/host/effect.h"
#include "base/text.h"

enum {
    SP = 31,
    RESULT_REGISTERS = 0x3
};

static unsigned number_of(unsigned reg)
{
    if (reg >= ARM64_REG_X0 && reg <= ARM64_REG_X28)
        return reg - ARM64_REG_X0;
    if (reg >= ARM64_REG_W0 && reg <= ARM64_REG_W30)
        return reg - ARM64_REG_W0;
    if (reg == ARM64_REG_FP || reg == ARM64_REG_LR)
        return reg == ARM64_REG_FP ? 29 : 30;
    if (reg == ARM64_REG_SP || reg == ARM64_REG_WSP)
        return SP;
    return !reg || reg == ARM64_REG_XZR || reg == ARM64_REG_WZR ? NO_REGISTER : UNKNOWN_VALUE;
}

static unsigned register_at(const cs_arm64 *code, unsigned index)
{
    const cs_arm64_op *operand = &code->operands[index];

    return index < code->op_count && operand->type == ARM64_OP_REG ? number_of(operand->reg)
                                                                   : UNKNOWN_VALUE;
}

static unsigned letter_size(char letter)
{
    static const uint8_t sizes[] = {
        ['b'] = 1, ['h'] = 2, ['s'] = 4, ['w'] = 4, ['d'] = 8, ['x'] = 8, ['q'] = 16, ['z'] = 16};

    return (size_t)letter < sizeof(sizes) ? sizes[(size_t)letter] : 0;
}

/* Of one register's data. The text is plainer here than Capstone's details. */
static unsigned transfer_size(const cs_insn *instruction)
{
    const char *name = instruction->mnemonic, *text = instruction->op_str;
    const char *arrangement = text[0] == '{' ? strchr(text, '.') : NULL;
    char last = name[strlen(name) - 1], *letter;

    if (arrangement) {
        unsigned long lanes = strtoul(arrangement + 1, &letter, 10);

        return letter_size(*letter) * (lanes && last != 'r' ? (unsigned)lanes : 1);
    }
    if (last == 'b' || last == 'h' || last == 'w')
        return text_ends_with(name, "rab") ? 8 : letter_size(last);
    return letter_size(text[0]);
}

/* Adds a register operand, shifted or extended, to a sum. */
static struct register_sum add_operand(unsigned base, const cs_arm64_op *operand, unsigned index,
                                       int sign)
{
    bool is_plain =
        (!operand->shift.type || operand->shift.type == ARM64_SFT_LSL) && operand->shift.value < 31;

    return indexed_sum(base, is_plain ? index : UNKNOWN_VALUE,
                       is_plain ? sign * (1LL << operand->shift.value) : 0);
}

static void read_writeback(const cs_insn *instruction, unsigned position, struct effect *effect)
{
    const cs_arm64 *code = &instruction->detail->arm64;
    const char *after = strstr(instruction->op_str, "], #");
    unsigned base = effect->address.base;

    if (strchr(instruction->op_str, '!'))
        effect_assign(effect, OPERATION_SUM, base, effect->address);
    else if (after)
        effect_assign(effect, OPERATION_SUM, base, sum_of(base, strtoll(after + 4, NULL, 0)));
    else if (position + 1 < code->op_count)
        effect_assign(effect, OPERATION_SUM, base,
                      indexed_sum(base, register_at(code, position + 1), 1));
}

static bool is_atomic_update(const char *name)
{
    static const char *const operations[] = {"add", "clr", "eor", "set",
                                             "sma", "smi", "uma", "umi"};

    return array_find(operation, operations, strncmp(name + 2, *operation, 3) == 0) ||
           text_starts_with(name, "cas") || text_starts_with(name, "swp");
}

static void read_access(const cs_insn *instruction, struct effect *effect)
{
    const cs_arm64 *code = &instruction->detail->arm64;
    const char *name = instruction->mnemonic;
    bool is_update = is_atomic_update(name);
    bool has_status = text_starts_with(name, "stx") || text_starts_with(name, "stlx");
    unsigned size = transfer_size(instruction), position = has_status;

    if (has_status) {
        effect_clobber(effect, register_at(code, 0));
        if (!strchr("bh", name[strlen(name) - 1]))
            size = letter_size((strchr(instruction->op_str, ' ') ?: "  ")[1]);
    }
    for (; position < code->op_count && code->operands[position].type == ARM64_OP_REG; position++) {
        if (!is_update)
            effect_transfer(effect, register_at(code, position), size);
        else if (name[1] != 't' && position == (name[0] != 'c'))
            effect_clobber(effect, register_at(code, position));
    }
    if (position >= code->op_count)
        return;

    const cs_arm64_op *operand = &code->operands[position];

    effect->size = is_update ? size : effect->size;
    effect->is_atomic = is_update || has_status || name[2] == 'l';
    effect->reads = is_update || name[0] == 'l';
    effect->writes = is_update || name[0] == 's';
    if (operand->type != ARM64_OP_MEM) {
        effect->address = sum_of(IMAGE_REGISTER, operand->imm);
        return;
    }
    effect->address =
        add_operand(number_of(operand->mem.base), operand, number_of(operand->mem.index), 1);
    effect->address.offset = strstr(instruction->op_str, "], #") ? 0 : operand->mem.disp;
    read_writeback(instruction, position, effect);
}

static int64_t immediate(const cs_arm64_op *operand, const cs_insn *instruction)
{
    uint64_t value = (uint64_t)operand->imm << (operand->shift.value & 63);

    return instruction->op_str[0] == 'w' ? (int32_t)value : (int64_t)value;
}

static void read_product(const cs_arm64 *code, unsigned addend, int sign, struct effect *effect)
{
    effect->factor = (uint8_t)register_at(code, 2);
    effect_assign(effect, OPERATION_PRODUCT, register_at(code, 0),
                  indexed_sum(addend, register_at(code, 1), sign));
}

static void read_arithmetic(const cs_insn *instruction, struct effect *effect)
{
    const cs_arm64 *code = &instruction->detail->arm64;
    const cs_arm64_op *last = &code->operands[code->op_count - 1];
    unsigned target = register_at(code, 0), first = register_at(code, 1);
    unsigned source = register_at(code, code->op_count - 1U);
    bool is_immediate = last->type == ARM64_OP_IMM;
    int sign = instruction->mnemonic[0] == 's' || instruction->mnemonic[0] == 'n' ? -1 : 1;
    uint64_t number = is_immediate ? (uint64_t)immediate(last, instruction) : 0;
    struct register_sum value = sum_of(UNKNOWN_VALUE, 0);

    switch (instruction->id) {
    case ARM64_INS_ADR:
    case ARM64_INS_ADRP:
        value = sum_of(IMAGE_REGISTER, last->imm);
        break;
    case ARM64_INS_MOV:
    case ARM64_INS_MOVZ:
    case ARM64_INS_SXTW:
    case ARM64_INS_UXTW:
        value = sum_of(is_immediate ? NO_REGISTER : source, (int64_t)number);
        break;
    case ARM64_INS_MOVK:
        if (last->shift.value > 32)
            break;
        effect_insert(effect, target, last->shift.value, (int64_t)number);
        return;
    case ARM64_INS_ADD:
    case ARM64_INS_ADDS:
    case ARM64_INS_SUB:
    case ARM64_INS_SUBS:
        value = is_immediate ? sum_of(first, (int64_t)(number * (uint64_t)sign))
                             : add_operand(first, last, source, sign);
        break;
    case ARM64_INS_NEG:
        value = add_operand(NO_REGISTER, last, source, -1);
        break;
    case ARM64_INS_LSL:
    case ARM64_INS_SBFIZ:
    case ARM64_INS_UBFIZ:
        if (code->operands[2].type == ARM64_OP_IMM && (uint64_t)code->operands[2].imm < 31) {
            bool is_whole = instruction->id == ARM64_INS_LSL || last->imm >= 32;

            effect_assign(effect, is_whole ? OPERATION_SUM : OPERATION_MULTIPLE, target,
                          indexed_sum(NO_REGISTER, first, 1 << code->operands[2].imm));
            return;
        }
        break;
    case ARM64_INS_AND:
    case ARM64_INS_ANDS:
        effect_mask(effect, target, is_immediate ? number : 1);
        return;
    case ARM64_INS_MUL:
    case ARM64_INS_SMULL:
    case ARM64_INS_UMULL:
        read_product(code, NO_REGISTER, 1, effect);
        return;
    case ARM64_INS_MADD:
    case ARM64_INS_SMADDL:
    case ARM64_INS_UMADDL:
        read_product(code, source, 1, effect);
        return;
    case ARM64_INS_MSUB:
    case ARM64_INS_SMSUBL:
    case ARM64_INS_UMSUBL:
        read_product(code, source, -1, effect);
        return;
    case ARM64_INS_CSEL:
        effect_assign(effect, OPERATION_SELECT, target, indexed_sum(first, source, 1));
        return;
    case ARM64_INS_CMP:
    case ARM64_INS_CMN:
    case ARM64_INS_CCMP:
    case ARM64_INS_CCMN:
    case ARM64_INS_TST:
        return;
    default:
        break;
    }
    effect_assign(effect, OPERATION_SUM, target, value);
}

void a64_read_effect(const cs_insn *instruction, struct effect *effect)
{
    const cs_arm64 *code = &instruction->detail->arm64;
    const char *name = instruction->mnemonic;

    switch (instruction->id) {
    case ARM64_INS_CBZ:
    case ARM64_INS_CBNZ:
    case ARM64_INS_TBZ:
    case ARM64_INS_TBNZ:
    case ARM64_INS_B:
    case ARM64_INS_BR:
        effect->flow = EFFECT_JUMPS;
        effect->is_conditional = name[0] != 'b' || name[1] == '.';
        effect->jumps_if_unequal = strcmp(name, "b.ne") == 0;
        return;
    case ARM64_INS_BL:
    case ARM64_INS_BLR:
    case ARM64_INS_SVC:
        effect->flow = EFFECT_CALLS;
        effect->clobbered = RESULT_REGISTERS;
        return;
    case ARM64_INS_RET:
    case ARM64_INS_RETAA:
    case ARM64_INS_RETAB:
    case ARM64_INS_BRK:
    case ARM64_INS_UDF:
        effect->flow = EFFECT_RETURNS;
        return;
    default:
        break;
    }
    if (strcmp(name, "nop") == 0)
        effect->flow = EFFECT_PADS;
    else if (strcmp(name, "cmp") == 0 && !code->operands[1].shift.value)
        effect_compare(effect, register_at(code, 0), register_at(code, 1));
    else if (text_starts_with(name, "ld") || text_starts_with(name, "st") ||
             text_starts_with(name, "cas") || text_starts_with(name, "swp"))
        read_access(instruction, effect);
    else if (register_at(code, 0) < EFFECT_REGISTERS)
        read_arithmetic(instruction, effect);
}
