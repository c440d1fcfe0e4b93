#include "event/probe/function_parts.h"

#include "symbols/elf/cfi_row.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/elf/function_table.h"
#include "symbols/elf/plt.h"

enum {
    LARGEST_PART = 4 * MIB,
    LAST_STRETCH = 20, /* bytes: enough for ARM code to outvote a Thumb neighbour */
};

void function_parts_open(struct function_parts *parts, const struct elf_image *image)
{
    *parts =
        (struct function_parts){.image = image, .ops = image->arch->probing, .ranges.image = image};
    function_table_read(&parts->symbols, image, SHT_SYMTAB, image);
    if (!parts->symbols.entries.count)
        function_table_read(&parts->symbols, image, SHT_DYNSYM, image);
    plt_read(&parts->stubs, image, &parts->symbols);
}

void function_parts_close(struct function_parts *parts)
{
    symbol_table_free(&parts->symbols);
    symbol_table_free(&parts->stubs);
    unwind_ranges_free(&parts->ranges);
}

/* The whole segment of code that holds the address; empty if there is none. */
static struct code code_around(const struct function_parts *parts, uint64_t address, uint64_t *base)
{
    const struct elf_segment *segment = elf_image_segment_at(parts->image, address);

    *base = segment ? segment->address : address;
    return segment && segment->is_code ? elf_image_code_at(parts->image, *base) : (struct code){0};
}

static bool is_thumb(const struct function_parts *parts, const struct code *code, size_t offset)
{
    const struct frame_ops *frames = parts->image->arch->frames;

    return frames->infer_mode && frames->infer_mode(code, offset);
}

/* Steps from `*offset` to the next bytes that read as a direct call, and gives its target. */
static bool next_call(const struct function_parts *parts, const struct code *code, size_t *offset,
                      size_t *target)
{
    for (; *offset < code->size; *offset += parts->ops->alignment) {
        struct probed_instruction call = parts->ops->decode(code, *offset);

        if (call.flow == FLOW_CALL && call.distance && !call.is_conditional &&
            call.size == parts->ops->call_size) {
            *target = *offset + (size_t)call.distance;
            *offset += call.size;
            return true;
        }
    }
    return false;
}

/* The lowest target of a call above `address`. Another function must start there. */
static uint64_t next_called_address(const struct function_parts *parts, uint64_t address)
{
    uint64_t base;
    struct code code = code_around(parts, address, &base);
    size_t next = code.size;

    for (size_t offset = 0, target; next_call(parts, &code, &offset, &target);)
        next = target > address - base ? MIN(next, target) : next;
    return base + next;
}

struct function_part function_part_at(struct function_parts *parts, uint64_t address)
{
    struct carried_symbol range = {0};

    if (symbol_table_find(&parts->symbols, address, &range))
        return (struct function_part){range.start, range.start + range.size, range.name, true,
                                      false};

    bool has_range = unwind_ranges_find(&parts->ranges, address, &range);

    /* The linker merges rows of .ARM.exidx, so one may cover several functions. */
    if (has_range && !parts->image->arch->mode_bits)
        return (struct function_part){range.start, range.start + range.size, NULL, true, false};

    /* Calls cannot be told from other bytes where instructions have no fixed size. */
    uint64_t end = parts->ops->alignment > 1 ? next_called_address(parts, address) : address;

    return (struct function_part){.start = address,
                                  .end = has_range ? MIN(end, range.start + range.size) : end,
                                  .has_landing_pads = has_range && range.start == address};
}

/* `is_data` has a byte for each of the part's. A mapping symbol holds until the next. */
static void mark_declared_data(const struct function_parts *parts, const struct function_part *part,
                               uint8_t *is_data)
{
    struct elf_symbols symbols;
    struct elf_symbol symbol;
    char letter = 0;

    elf_symbols_open(parts->image, SHT_SYMTAB, &symbols);
    for (size_t i = 0; i < symbols.count; i++) {
        if (elf_symbols_get(&symbols, i, &symbol) &&
            symbol.address - part->start < part->end - part->start)
            is_data[symbol.address - part->start] = (uint8_t)elf_symbol_mapping_letter(&symbol)
                                                        ?: is_data[symbol.address - part->start];
    }
    for (size_t i = 0; i < part->end - part->start; i++) {
        letter = (char)is_data[i] ?: letter;
        is_data[i] = letter == 'd' || letter == 't';
    }
}

static bool may_go_on(const struct probed_instruction *instruction)
{
    return instruction->is_conditional || instruction->flow == FLOW_NEXT ||
           instruction->flow == FLOW_CALL;
}

/* One pass over the part. It marks the literals that it meets, and returns where it stopped. */
static size_t sweep(const struct function_parts *parts, const struct function_part *part,
                    uint8_t *is_data, instruction_vec *instructions)
{
    uint64_t base;
    struct code code = code_around(parts, part->start, &base);
    size_t size = (size_t)(part->end - part->start), offset = 0, furthest_jump = 0;
    bool is_reached = true, has_prologue = false, has_switch = false;

    while (offset < size) {
        struct probed_instruction next =
            parts->ops->decode(&code, (size_t)(part->start - base) + offset);
        size_t literal = offset + (size_t)next.literal_distance;
        size_t target = offset + (size_t)next.distance;

        /* Beyond all jump targets, code after a return or a second prologue is another function. */
        if (!part->is_end_exact && offset > furthest_jump &&
            ((!is_data[offset] && next.saves_link && has_prologue) ||
             (!is_reached && !part->has_landing_pads && !has_switch)))
            break;
        if (is_data[offset]) {
            offset += parts->ops->alignment;
            is_reached = false;
            continue;
        }
        if (!next.size)
            break;
        if (next.literal_size && literal < size)
            memset(is_data + literal, true, MIN(next.literal_size, size - literal));
        if (next.flow == FLOW_JUMP && target < size)
            furthest_jump = MAX(furthest_jump, target);
        has_prologue |= next.saves_link;
        has_switch |= next.is_switch;
        is_reached = may_go_on(&next);
        vec_push(instructions, (struct placed_instruction){part->start + offset, next});
        offset += next.size;
    }
    return offset;
}

const char *function_part_decode(const struct function_parts *parts, struct function_part *part,
                                 instruction_vec *instructions)
{
    uint64_t base;
    struct code code = code_around(parts, part->start, &base);
    size_t first = instructions->count;

    if (!part->is_end_exact)
        part->end = MIN(part->end, part->start + LARGEST_PART);
    if (part->end <= part->start || part->end - part->start > LARGEST_PART ||
        part->end - base > code.size || part->start % parts->ops->alignment)
        return "neither a symbol nor an unwind table says where it ends";

    AUTO_FREE uint8_t *is_data = memory_alloc((size_t)(part->end - part->start), 1);

    /* The first pass finds the literals that lie before their loads. */
    mark_declared_data(parts, part, is_data);
    sweep(parts, part, is_data, instructions);
    instructions->count = first;

    uint64_t end = part->start + sweep(parts, part, is_data, instructions);

    if (part->is_end_exact && end != part->end)
        return "some of its bytes are not instructions that perch knows";
    part->end = end;
    if (part->name || instructions->count == first)
        return NULL;

    /* After a call that never returns, the sweep may have run on into the next function. */
    uint64_t near_end =
        MAX(vec_last(instructions)->address, part->start + LAST_STRETCH) - LAST_STRETCH;

    if (is_thumb(parts, &code, (size_t)(part->start - base)) ||
        is_thumb(parts, &code, (size_t)(near_end - base)))
        return "some of it looks like Thumb code";
    return NULL;
}

bool function_lacks_instruction_at(struct function_parts *parts, uint64_t address)
{
    struct function_part part = function_part_at(parts, address);
    AUTO_FREE instruction_vec instructions = {0};
    bool is_decoded = part.start != address && !function_part_decode(parts, &part, &instructions);

    return address % parts->ops->alignment ||
           (is_decoded && !vec_any(instruction, &instructions, instruction->address == address));
}

void function_return_sites(const struct function_parts *parts, uint64_t start,
                           instruction_vec *sites)
{
    uint64_t base;
    struct code code = code_around(parts, start, &base);

    for (size_t offset = 0, target; next_call(parts, &code, &offset, &target);) {
        const struct symbol_entry *caller = symbol_table_cover(&parts->symbols, base + offset);

        if (target == start - base && !is_thumb(parts, &code, offset) &&
            (!caller || caller->start != base + offset))
            vec_push(sites,
                     (struct placed_instruction){base + offset, parts->ops->decode(&code, offset)});

        /* Bytes that only look like a call may hide the start of one. */
        offset -= parts->ops->call_size - parts->ops->alignment;
    }
}

bool function_has_frame_at(struct function_parts *parts, uint64_t address)
{
    struct cfi_row row;

    return cfi_row_find(unwind_ranges_eh_frame(&parts->ranges), address, &row) &&
           (row.cfa_expression || row.cfa_register != parts->image->arch->frames->stack_pointer ||
            row.cfa_offset != parts->ops->call_pushes);
}

const char *function_stub_name(const struct function_parts *parts, uint64_t address)
{
    struct carried_symbol stub;

    return symbol_table_find(&parts->stubs, address, &stub) ? stub.name : NULL;
}

uint64_t function_exported_as(const struct function_parts *parts, const char *name)
{
    size_t length = strcspn(name, "@");
    struct elf_symbols symbols;
    struct elf_symbol symbol;

    elf_symbols_open(parts->image, SHT_DYNSYM, &symbols);
    for (size_t i = 0; i < symbols.count; i++) {
        if (elf_symbols_get(&symbols, i, &symbol) && symbol.entry.st_shndx != SHN_UNDEF &&
            GELF_ST_TYPE(symbol.entry.st_info) == STT_FUNC &&
            strncmp(symbol.name, name, length) == 0 && !symbol.name[length] &&
            !elf_symbols_is_obsolete(&symbols, i))
            return symbol.address & parts->image->arch->mode_bits ? 0 : symbol.address;
    }
    return 0;
}

bool function_is_go(struct function_parts *parts, uint64_t address)
{
    struct elf_section section;
    uint64_t start, end;

    if (!elf_image_section(parts->image, ".go.buildinfo", &section) &&
        !elf_image_section(parts->image, ".gopclntab", &section))
        return false;
    if (elf_symbols_address_of(parts->image, "runtime.text", &start) &&
        elf_symbols_address_of(parts->image, "runtime.etext", &end))
        return address - start < end - start;

    /* Go's own code has no rows in .eh_frame. */
    return !cfi_table_find(unwind_ranges_eh_frame(&parts->ranges), address, &(struct fde){0});
}
