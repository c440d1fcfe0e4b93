#include "symbols/host/disassembly.h"

#include <capstone/capstone.h>
#include <inttypes.h>

#include "arch/frames.h"
#include "arch/x86/instructions.h"
#include "base/number.h"
#include "symbols/elf/elf_symbols.h"

#define FUNCTION_LIMIT (4 * MIB)
#define USUAL_INSTRUCTION_SIZE 3

struct decoder {
    struct disassembly *disassembly;
    struct disassembler *disassembler, own;
    const struct elf_image *binary;
    struct code_map map;
    struct map constants; /* the address of each that the code loads, to its size */
    const struct map *linked_names;

    enum instruction_set isa;
    csh handle;
    cs_insn *instruction;
    size_t it_block_left; /* instructions, which Capstone decodes by the IT before them */
    uint64_t address;
    struct cursor code;
};

static void read_relocations(struct map *linked_names, const struct elf_section *section,
                             const struct elf_symbols *symbols, uint64_t base)
{
    Elf_Data *data = elf_getdata(section->handle, NULL);
    GElf_Rela relocation;
    GElf_Sym symbol;

    for (int i = 0; data && elf_relocation_get(data, i, &relocation); i++) {
        if (gelf_getsym(symbols->data, (int)GELF_R_SYM(relocation.r_info), &symbol) &&
            symbol.st_name < symbols->strings_size)
            map_put(linked_names, base + relocation.r_offset)->pointer =
                (char *)symbols->strings + symbol.st_name;
    }
}

/* A kernel module's calls are filled in when it loads; -fno-plt code calls through the GOT. */
static void read_linked_names(struct decoder *decoder, struct code_marks *marks)
{
    const struct elf_image *binary = decoder->binary;
    const struct elf_segment *segment = elf_image_segment_at(binary, decoder->address);
    bool is_module = binary->type == ET_REL;
    struct elf_section section = {0};
    struct elf_symbols symbols;

    decoder->linked_names = &marks->linked_names;
    if ((!is_module && !binary->arch->binaries->calls_through_got) ||
        map_put(&marks->linked_sections, is_module ? segment->section : 0)->number++ ||
        !elf_symbols_open(binary, is_module ? SHT_SYMTAB : SHT_DYNSYM, &symbols))
        return;
    while (elf_image_next_section(binary, &section)) {
        const GElf_Shdr *header = &section.header;

        if ((header->sh_type == SHT_RELA || header->sh_type == SHT_REL) &&
            (is_module ? header->sh_info == segment->section : header->sh_flags & SHF_ALLOC))
            read_relocations(&marks->linked_names, &section, &symbols,
                             is_module ? segment->address : 0);
    }
}

static struct code_line *push_line(struct decoder *decoder, const struct code_line *model)
{
    struct disassembly *disassembly = decoder->disassembly;
    const uint32_t number = (uint32_t)disassembly->lines.count;
    struct code_line *line = vec_push(&disassembly->lines, *model);

    line->address = decoder->address;
    for (size_t left = line->size, at = line->address - disassembly->lines.items->address; left--;)
        disassembly->line_of_byte[at++] = number;
    decoder->address += line->size;
    cursor_take(&decoder->code, line->size);
    return line;
}

static struct code_line *add_line(struct decoder *decoder, size_t size, const char *mnemonic,
                                  const char *operands)
{
    struct arena *arena = &decoder->disassembler->arena;

    return push_line(decoder,
                     &(struct code_line){.size = (uint8_t)size,
                                         .mnemonic = arena_string(arena, mnemonic),
                                         .operands = arena_string(arena, operands),
                                         .effect = arena_alloc(arena, sizeof(struct effect))});
}

static struct code_line *add_number(struct decoder *decoder, size_t size, const char *mnemonic)
{
    uint32_t value = 0;
    char text[16];

    memcpy(&value, decoder->code.next, size);
    if (size == 4 && strcmp(mnemonic, ".inst.w") == 0)
        value = value << 16 | value >> 16;
    snprintf(text, sizeof(text), "0x%0*" PRIx32, 2 * (int)size, value);
    return add_line(decoder, size, mnemonic, text);
}

static void add_data(struct decoder *decoder, size_t total)
{
    static const char *const directives[] = {[1] = ".byte", [2] = ".short", [4] = ".word"};

    for (size_t left = MIN(total, decoder->code.left), size; left; left -= size) {
        for (size = 4; size > left || decoder->address % size;)
            size /= 2;
        add_number(decoder, size, directives[size])->is_data = true;
    }
}

/* Capstone lacks the newest vector instructions. The code after one needs its size. */
static void add_unknown_x86(struct decoder *decoder)
{
    struct x86_encoding parsed =
        x86_parse(&(struct code){decoder->code.next, decoder->code.left}, 0);
    size_t size = parsed.size && parsed.is_vector && !parsed.prefix_count ? parsed.size : 1;
    AUTO_FREE struct buffer bytes = {0};

    for (size_t i = 0; i < size; i++)
        buffer_print(&bytes, "%s0x%02x", i ? ", " : "", decoder->code.next[i]);
    add_line(decoder, size, ".inst", buffer_text(&bytes));
}

/* Steps over just that instruction, so that those after it are still right. */
static void add_unknown(struct decoder *decoder)
{
    struct cursor ahead = decoder->code;
    bool is_thumb = decoder->isa == ISA_THUMB;
    size_t size = is_thumb && cursor_u16(&ahead) < 0xe800 ? 2 : 4;

    decoder->disassembly->unknown_count++;
    if (decoder->isa == ISA_X86_64)
        add_unknown_x86(decoder);
    else if (size > decoder->code.left)
        add_data(decoder, size);
    else
        add_number(decoder, size, !is_thumb ? ".inst" : size == 4 ? ".inst.w" : ".inst.n");
}

/* A direct branch's target is its last operand. */
static bool find_target(const struct decoder *decoder, uint64_t *target)
{
    const cs_detail *detail = decoder->instruction->detail;

    if (!cs_insn_group(decoder->handle, decoder->instruction, CS_GRP_BRANCH_RELATIVE))
        return false;
    if (decoder->isa == ISA_X86_64) {
        *target = (uint64_t)detail->x86.operands[0].imm;
        return detail->x86.op_count && detail->x86.operands[0].type == X86_OP_IMM;
    }
    if (decoder->isa == ISA_A64) {
        const cs_arm64_op *last = &detail->arm64.operands[MAX(detail->arm64.op_count, 1) - 1];

        *target = (uint64_t)last->imm;
        return last->type == ARM64_OP_IMM;
    }

    const cs_arm_op *last = &detail->arm.operands[MAX(detail->arm.op_count, 1) - 1];

    *target = (uint32_t)last->imm;
    return last->type == ARM_OP_IMM;
}

static const char *find_linked_name(const struct decoder *decoder, const struct code_line *line)
{
    const cs_insn *instruction = decoder->instruction;
    const cs_x86_op *operand = &instruction->detail->x86.operands[0];
    bool is_x86 = decoder->isa == ISA_X86_64;
    uint64_t end = line->address + line->size;

    if (decoder->binary->type == ET_REL)
        return line->has_target ? map_get(decoder->linked_names, end - MIN(line->size, 4)) : NULL;
    if (is_x86 && (instruction->id == X86_INS_CALL || instruction->id == X86_INS_JMP) &&
        operand->type == X86_OP_MEM && operand->mem.base == X86_REG_RIP) {
        const char *name = map_get(decoder->linked_names, end + (uint64_t)operand->mem.disp);

        return name && *name ? name : NULL;
    }
    return NULL;
}

/* Without mapping symbols, a load relative to the PC is what shows a constant amid 32-bit code. */
static void note_constant(struct decoder *decoder, uint64_t address)
{
    const cs_insn *instruction = decoder->instruction;
    const cs_arm *arm = &instruction->detail->arm;
    const cs_arm_op *source = &arm->operands[MAX(arm->op_count, 1) - 1];
    uint64_t pc = (address + (decoder->isa == ISA_THUMB ? 4 : 8)) & ~3ULL;
    int loaded = arm->operands[0].reg;
    bool is_double =
        instruction->id == ARM_INS_LDRD || (loaded >= ARM_REG_D0 && loaded <= ARM_REG_D31);

    if ((instruction->id == ARM_INS_LDR || instruction->id == ARM_INS_LDRD ||
         instruction->id == ARM_INS_VLDR) &&
        source->type == ARM_OP_MEM && source->mem.base == ARM_REG_PC && !source->mem.index)
        map_put(&decoder->constants, pc + (uint64_t)source->mem.disp)->number = is_double ? 8 : 4;
}

/* The table of a tbb or tbh follows it, and ends before the nearest case that it leads to. */
static void note_jump_table(struct decoder *decoder)
{
    bool has_halves = decoder->instruction->id == ARM_INS_TBH;
    struct cursor table = decoder->code;
    size_t size = 0, end = table.left;

    if ((!has_halves && decoder->instruction->id != ARM_INS_TBB) ||
        decoder->instruction->detail->arm.operands[0].mem.base != ARM_REG_PC)
        return;
    while (size < end) {
        size_t distance = 2 * (size_t)(has_halves ? cursor_u16(&table) : cursor_u8(&table));

        size += 1 + has_halves;
        end = MIN(end, MAX(distance, size));
    }
    if (size)
        map_put(&decoder->constants, decoder->address)->number = ALIGN_UP(size, 2);
}

static bool decode(struct decoder *decoder)
{
    const uint8_t *bytes = decoder->code.next;
    size_t left = decoder->code.left;
    uint64_t address = decoder->address;

    return cs_disasm_iter(decoder->handle, &bytes, &left, &address, decoder->instruction);
}

/* ARMv8 added 32-bit instructions and dropped others, and a file does not say which it uses. */
static bool decode_as_armv8(struct decoder *decoder)
{
    size_t mode = decoder->isa == ISA_THUMB ? CS_MODE_THUMB : CS_MODE_ARM;

    if (decoder->isa != ISA_THUMB && decoder->isa != ISA_A32)
        return false;
    cs_option(decoder->handle, CS_OPT_MODE, mode | CS_MODE_V8);

    bool is_decoded = decode(decoder);

    cs_option(decoder->handle, CS_OPT_MODE, mode);
    return is_decoded;
}

/* NULL if Capstone does not know it. */
static struct code_line *add_new_instruction(struct decoder *decoder)
{
    static void (*const read_effect[])(const cs_insn *, struct effect *) = {
        [ISA_A64] = a64_read_effect,
        [ISA_A32] = a32_read_effect,
        [ISA_THUMB] = thumb_read_effect,
        [ISA_X86_64] = x86_read_effect,
    };
    cs_insn *instruction = decoder->instruction;
    uint64_t target = 0;

    if (!decode(decoder) && !decode_as_armv8(decoder)) {
        add_unknown(decoder);
        return NULL;
    }

    bool has_target = find_target(decoder, &target);

    if (has_target)
        *(strrchr(instruction->op_str, ',') ?: instruction->op_str) = '\0';
    if (decoder->disassembly->may_hide_data)
        note_constant(decoder, decoder->address);

    struct code_line *line =
        add_line(decoder, instruction->size, instruction->mnemonic, instruction->op_str);

    line->has_target = has_target;
    line->is_call = cs_insn_group(decoder->handle, instruction, CS_GRP_CALL);
    line->target = target;
    line->linked_name = find_linked_name(decoder, line);
    read_effect[decoder->isa](instruction, (struct effect *)line->effect);
    decoder->it_block_left -= decoder->it_block_left > 0;
    if (decoder->isa == ISA_THUMB && instruction->id == ARM_INS_IT)
        decoder->it_block_left = strlen(instruction->mnemonic) - 1;
    if (decoder->disassembly->may_hide_data)
        note_jump_table(decoder);
    return line;
}

/* Direct branches that differ only in their distance are one instruction to the disassembler. */
static const struct branch_form {
    enum instruction_set isa;
    uint32_t mask, opcode;
    uint8_t shift, width; /* of the distance */
} branch_forms[] = {
    {ISA_A64, 0x7c000000, 0x14000000, 0, 26}, /* b, bl */
    {ISA_A64, 0xff000010, 0x54000000, 5, 19}, /* b.cond */
    {ISA_A64, 0x7e000000, 0x34000000, 5, 19}, /* cbz, cbnz */
    {ISA_A64, 0x7e000000, 0x36000000, 5, 14}, /* tbz, tbnz */
    {ISA_X86_64, 0xfe, 0xe8, 8, 32},          /* call, jmp */
    {ISA_X86_64, 0xff, 0xeb, 8, 8},           /* jmp */
    {ISA_X86_64, 0xf0, 0x70, 8, 8},           /* jcc */
    {ISA_X86_64, 0xf0ff, 0x800f, 16, 32},     /* jcc */
};

/* Clears the distance in the bytes of such a branch, and gives its target. */
static bool take_target(const struct decoder *decoder, uint64_t *bytes, uint64_t *target)
{
    for (size_t i = 0; i < COUNT_OF(branch_forms) && decoder->binary->type != ET_REL; i++) {
        const struct branch_form *form = &branch_forms[i];

        if (form->isa != decoder->isa || (*bytes & form->mask) != form->opcode)
            continue;

        int64_t distance = signed_bit_field((uint32_t)(*bytes >> form->shift), 0, form->width);

        *target = decoder->address + (uint64_t)(form->isa == ISA_A64
                                                    ? 4 * distance
                                                    : (form->shift + form->width) / 8 + distance);
        *bytes &= ~(((1ULL << form->width) - 1) << form->shift);
        return true;
    }
    return false;
}

/* Whether the same bytes give the same line anywhere. */
static bool is_movable(const struct decoder *decoder, const struct code_line *line, uint64_t bytes)
{
    const struct effect *effect = line->effect;
    const uint8_t registers[] = {effect->address.base, effect->address.index, effect->value.base,
                                 effect->value.index};

    /* A64's ADR and literals print an address, even where they have no effect. */
    if (decoder->isa == ISA_A64 &&
        ((bytes & 0x1f000000) == 0x10000000 || (bytes & 0x3b000000) == 0x18000000))
        return false;
    return !line->has_target && effect->flow != EFFECT_JUMPS && effect->flow != EFFECT_CALLS &&
           !memchr(registers, IMAGE_REGISTER, sizeof(registers)) &&
           !(decoder->isa == ISA_THUMB && (effect->is_conditional || decoder->it_block_left));
}

/* No instruction is the start of another, so the first known one that fits is right. */
static void add_instruction(struct decoder *decoder)
{
    struct map *known = decoder->disassembler->sets[decoder->isa].lines;
    size_t longest =
        decoder->it_block_left ? 0 : MIN(decoder->code.left, LONGEST_KNOWN_INSTRUCTION);
    uint64_t bytes = 0, target = 0;
    const struct code_line *line;

    memcpy(&bytes, decoder->code.next, longest);

    bool is_branch = take_target(decoder, &bytes, &target);

    for (size_t i = decoder->isa == ISA_A64 ? 3 : 0; i < longest; i++) {
        if (known[i].count && (line = map_get(&known[i], bytes << (56 - 8 * i)))) {
            push_line(decoder, line)->target = target;
            return;
        }
    }
    line = add_new_instruction(decoder);
    if (line && line->size <= longest &&
        (is_branch ? line->has_target : is_movable(decoder, line, bytes)))
        map_put(&known[line->size - 1], bytes << (64 - 8 * line->size))->pointer =
            arena_copy(&decoder->disassembler->arena, line, sizeof(*line));
}

static int open_capstone(struct known_code *set, enum instruction_set isa, struct error *err)
{
    static const struct {
        cs_arch arch;
        cs_mode mode;
        cs_opt_value syntax;
    } setups[] = {
        [ISA_A64] = {CS_ARCH_ARM64, CS_MODE_ARM, CS_OPT_SYNTAX_DEFAULT},
        [ISA_A32] = {CS_ARCH_ARM, CS_MODE_ARM, CS_OPT_SYNTAX_DEFAULT},
        [ISA_THUMB] = {CS_ARCH_ARM, CS_MODE_THUMB, CS_OPT_SYNTAX_DEFAULT},
        [ISA_X86_64] = {CS_ARCH_X86, CS_MODE_64, CS_OPT_SYNTAX_ATT},
    };
    cs_err code = cs_open(setups[isa].arch, setups[isa].mode, &set->handle);

    if (code)
        return error_set(err, ENOMEM, "cannot start the disassembler: %s", cs_strerror(code));
    cs_option(set->handle, CS_OPT_DETAIL, CS_OPT_ON);
    cs_option(set->handle, CS_OPT_SYNTAX, setups[isa].syntax);
    set->instruction = memory_check(cs_malloc(set->handle));
    return 0;
}

static void close_capstone(struct known_code *set)
{
    if (!set->handle)
        return;
    cs_free(set->instruction, 1);
    cs_close(&set->handle);
}

static int decode_region(struct decoder *decoder, struct error *err)
{
    if (decoder->isa == ISA_NONE) {
        add_data(decoder, SIZE_MAX);
        return 0;
    }

    struct known_code *set = &decoder->disassembler->sets[decoder->isa];
    int status = set->handle ? 0 : open_capstone(set, decoder->isa, err);

    if (status)
        return status;
    decoder->handle = set->handle;
    decoder->instruction = set->instruction;
    while (decoder->code.left) {
        const struct map_entry *constant = map_find(&decoder->constants, decoder->address);

        if (constant)
            add_data(decoder, (size_t)constant->number);
        else
            add_instruction(decoder);
    }
    if (decoder->it_block_left)
        close_capstone(set);
    decoder->it_block_left = 0;
    return 0;
}

int disassembly_plan(struct disassembly *disassembly, const struct module_files *files,
                     struct code_marks *marks, uint64_t address, uint64_t size, struct error *err)
{
    struct cursor segment = elf_image_cursor_at(files->binary, address);
    struct cursor code = cursor_slice(&segment, size);

    *disassembly =
        (struct disassembly){.stack_pointer = files->binary->arch->frames->stack_pointer};
    if (size > FUNCTION_LIMIT)
        return error_set(err, EFBIG, "its %s of code are over the limit of %s",
                         format_size(size).text, format_size(FUNCTION_LIMIT).text);
    if (!code.left)
        return error_set(err, EINVAL, "its code lies outside %s", files->binary->path);

    struct decoder *decoder = disassembly->decoder = memory_alloc(1, sizeof(*decoder));
    const struct code_map *map = &decoder->map;

    *decoder = (struct decoder){.binary = files->binary, .address = address, .code = code};
    code_map_read(&decoder->map, files, marks, address, code);
    read_linked_names(decoder, marks);
    disassembly->is_guess = map->is_guess;
    disassembly->may_hide_data = !map->is_marked && (map->regions.items->isa == ISA_A32 ||
                                                     map->regions.items->isa == ISA_THUMB);
    return 0;
}

int disassembly_decode(struct disassembly *disassembly, struct disassembler *disassembler,
                       struct error *err)
{
    struct decoder *decoder = disassembly->decoder;
    struct cursor code = decoder->code;
    int status = 0;

    decoder->disassembly = disassembly;
    decoder->disassembler = disassembler;
    disassembly->line_of_byte = memory_resize(NULL, code.left, sizeof(uint32_t));
    vec_reserve(&disassembly->lines, code.left / USUAL_INSTRUCTION_SIZE);
    vec_each (region, &decoder->map.regions) {
        bool is_last = region == vec_last(&decoder->map.regions);

        decoder->isa = region->isa;
        decoder->code =
            cursor_slice(&code, is_last ? code.left : region[1].address - region->address);
        status = status ?: decode_region(decoder, err);
    }
    return status;
}

int disassembly_read(struct disassembly *disassembly, const struct module_files *files,
                     uint64_t address, uint64_t size, struct error *err)
{
    struct code_marks marks = {0};
    int status = disassembly_plan(disassembly, files, &marks, address, size, err);

    status = status ?: disassembly_decode(disassembly, &disassembly->decoder->own, err);
    code_marks_free(&marks);
    return status;
}

void disassembly_free(struct disassembly *disassembly)
{
    struct decoder *decoder = disassembly->decoder;

    if (decoder) {
        vec_free(&decoder->map.regions);
        map_free(&decoder->constants);
        disassembler_free(&decoder->own);
    }
    free(decoder);
    disassembly->decoder = NULL;
    vec_free(&disassembly->lines);
    free(disassembly->line_of_byte);
    disassembly->line_of_byte = NULL;
}

void disassembler_free(struct disassembler *disassembler)
{
    for (size_t isa = 0; isa < COUNT_OF(disassembler->sets); isa++) {
        close_capstone(&disassembler->sets[isa]);
        for (size_t i = 0; i < LONGEST_KNOWN_INSTRUCTION; i++)
            map_free(&disassembler->sets[isa].lines[i]);
    }
    arena_free(&disassembler->arena);
}
