#include "capture/format/android.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>

#include "capture/format/record.h"
#include "capture/format/tracing_data.h"

enum {
    SIMPLEPERF_FILES = 128,
    SIMPLEPERF_META = 129,
    SIMPLEPERF_FILES_PROTOBUF = 132,
    HIPERF_FILES = 192,
};

enum {
    SIMPLEPERF_RECORD_PIECE = 32772,
    SIMPLEPERF_RECORD_PIECES_END = 32773,
    SIMPLEPERF_RECORD_EVENT_IDS = 32774,
    SIMPLEPERF_RECORD_TRACING_DATA = 32777,
};

enum simpleperf_file_type {
    FILE_KERNEL,
    FILE_KERNEL_MODULE,
    FILE_ELF,
    FILE_DEX,
    FILE_SYMBOL_MAP
};

/* Symbols are at ELF addresses; these say how those relate to offsets. */
struct file_placement {
    uint64_t type;
    uint64_t code_address;
    uint64_t code_offset;
    bool has_code_offset;
};

static struct module *module_for(struct capture *capture, const char *path, uint64_t type)
{
    enum module_kind kind = module_kind_of(path, type <= FILE_KERNEL_MODULE);

    return module_table_get(&capture->modules, kind, path, NULL, 0);
}

static void place_symbols(struct module *module, const struct file_placement *placement)
{
    /* A kernel module's symbols cannot be placed without the offset of its code. */
    if (placement->type == FILE_KERNEL_MODULE && !placement->has_code_offset)
        module->symbols.count = module->sorted_symbols = 0;
    if (placement->type != FILE_ELF && placement->type != FILE_KERNEL_MODULE)
        return;
    module->symbol_bias = placement->code_address - placement->code_offset;
    module->bias_awaits_mapping = !placement->has_code_offset;
}

static void take_symbols(struct capture *capture, struct module *module, struct cursor *bytes,
                         const char *(*take_name)(struct cursor *))
{
    /* hiperf keeps the Thumb bit, also when the kernel is 64-bit. */
    const struct arch_ops *arch = capture_arch(capture);
    uint64_t mode_bits = arch ? arch_mode_bits_under(arch) : 1;

    for (uint32_t count = cursor_u32(bytes); count && bytes->left; count--) {
        uint64_t start = cursor_u64(bytes) & ~mode_bits;
        uint32_t size = cursor_u32(bytes);
        const char *name = take_name(bytes);

        if (*name)
            module_add_symbol(&capture->modules, module, start, size, name);
    }
}

static void read_file(struct capture *capture, struct cursor bytes)
{
    const char *path = cursor_string(&bytes);
    struct file_placement placement = {.type = cursor_u32(&bytes)};
    struct module *module = module_for(capture, path, placement.type);

    placement.code_address = cursor_u64(&bytes);
    take_symbols(capture, module, &bytes, cursor_string);
    placement.code_offset = cursor_u64(&bytes);
    placement.has_code_offset = !bytes.overrun;
    place_symbols(module, &placement);
}

struct protobuf_field {
    uint64_t value;
    struct cursor bytes;
};

/* Returns the field's number. */
static uint64_t take_field(struct cursor *message, struct protobuf_field *field)
{
    enum {
        VARINT = 0,
        FIXED_64 = 1,
        LENGTH = 2
    };
    uint64_t tag = cursor_varint(message);

    *field = (struct protobuf_field){0};
    if ((tag & 7) == VARINT)
        field->value = cursor_varint(message);
    else if ((tag & 7) == LENGTH)
        field->bytes = cursor_slice(message, cursor_varint(message));
    else
        cursor_take(message, (tag & 7) == FIXED_64 ? 8 : 4);
    return tag >> 3;
}

/* An absent field is zero. */
static struct protobuf_field find_field(struct cursor message, uint64_t number)
{
    struct protobuf_field field;

    while (message.left) {
        if (take_field(&message, &field) == number)
            return field;
    }
    return (struct protobuf_field){0};
}

static char *copy_text_field(struct cursor message, uint64_t number)
{
    struct cursor text = find_field(message, number).bytes;

    return memory_copy(text.next, text.left);
}

static void read_protobuf_file(struct capture *capture, struct cursor message)
{
    enum {
        PATH = 1,
        TYPE = 2,
        CODE_ADDRESS = 3,
        SYMBOL = 4,
        ELF_FILE = 6,
        KERNEL_MODULE = 7
    };
    enum {
        SYMBOL_START = 1,
        SYMBOL_SIZE = 2,
        SYMBOL_NAME = 3,
        CODE_OFFSET = 1
    };
    AUTO_FREE char *path = copy_text_field(message, PATH);
    uint64_t type = find_field(message, TYPE).value;
    struct cursor details = find_field(message, type == FILE_ELF ? ELF_FILE : KERNEL_MODULE).bytes;
    struct file_placement placement = {type, find_field(message, CODE_ADDRESS).value,
                                       find_field(details, CODE_OFFSET).value, true};
    struct module *module = module_for(capture, path, type);
    struct protobuf_field field;

    while (message.left) {
        if (take_field(&message, &field) != SYMBOL)
            continue;

        AUTO_FREE char *name = copy_text_field(field.bytes, SYMBOL_NAME);

        module_add_symbol(&capture->modules, module, find_field(field.bytes, SYMBOL_START).value,
                          find_field(field.bytes, SYMBOL_SIZE).value, name);
    }
    place_symbols(module, &placement);
}

/* A line for each event: NAME,TYPE,CONFIG. */
static void name_events(struct capture *capture, const char *lines)
{
    vec_each (entry, &capture->events) {
        const struct perf_event_attr *attr = &(*entry)->attr;
        AUTO_FREE char *ending =
            string_format(",%u,%" PRIu64 "\n", attr->type, (uint64_t)attr->config);
        const char *end = strstr(lines, ending);
        const char *name = end;

        while (name && name > lines && name[-1] != '\n' && end - name < NAME_MAX)
            name--;
        if (name != end)
            (*entry)->name = arena_copy(&capture->arena, name, (size_t)(end - name));
    }
}

static void read_meta(struct capture *capture, struct cursor *bytes)
{
    while (bytes->left) {
        const char *key = cursor_string(bytes);
        const char *value = cursor_string(bytes);

        if (strcmp(key, "simpleperf_version") == 0) {
            capture_add_fact(capture, FACT_RECORDER, "simpleperf %s", value);
        } else if (strcmp(key, "product_props") == 0) {
            capture_add_fact(capture, FACT_BOARD, "%s", value);
        } else if (strcmp(key, "event_type_info") == 0) {
            AUTO_FREE char *lines = string_format("%s\n", value);

            name_events(capture, lines);
        }
    }
}

static struct build_id parse_build_id(const char *hex)
{
    struct build_id id = {0};

    for (; id.size < sizeof(id.bytes) && isxdigit((uint8_t)hex[0]) && isxdigit((uint8_t)hex[1]);
         hex += 2)
        id.bytes[id.size++] = (uint8_t)strtoul((char[]){hex[0], hex[1], '\0'}, NULL, 16);
    return id;
}

/*
 * hiperf takes the kernel's functions from kallsyms, without sizes. It keeps each one that a sample
 * touches, so an address belongs to the last one before it.
 */
static void give_sizes(struct module *module)
{
    const uint64_t largest_function = 64 * KIB;

    vec_each (symbol, &module->symbols)
        symbol->size = symbol->size ?: largest_function;
}

static void read_hiperf_files(struct capture *capture, struct cursor *bytes)
{
    capture_add_fact(capture, FACT_RECORDER, "hiperf");
    for (uint32_t count = cursor_u32(bytes); count && bytes->left; count--) {
        const char *path = cursor_sized_string(bytes);
        /* Its first types are simpleperf's. */
        struct file_placement placement = {.type = cursor_u32(bytes), .has_code_offset = true};

        placement.code_address = cursor_u64(bytes);
        placement.code_offset = cursor_u64(bytes);

        struct build_id id = parse_build_id(cursor_sized_string(bytes));
        struct module *module = module_for(capture, path, placement.type);

        if (id.size)
            module->build_id = id;
        take_symbols(capture, module, bytes, cursor_sized_string);
        if (module->kind == MODULE_KERNEL)
            give_sizes(module);
        else if (module->kind == MODULE_FILE)
            placement.type = FILE_ELF;
        else if (module->kind == MODULE_KERNEL_MODULE)
            placement.has_code_offset = false;
        place_symbols(module, &placement);
    }
}

void android_read_feature(struct capture *capture, unsigned type, struct cursor bytes)
{
    if (type == SIMPLEPERF_META)
        read_meta(capture, &bytes);
    if (type == HIPERF_FILES)
        read_hiperf_files(capture, &bytes);
    while (type == SIMPLEPERF_FILES && bytes.left)
        read_file(capture, cursor_slice(&bytes, cursor_u32(&bytes)));
    while (type == SIMPLEPERF_FILES_PROTOBUF && bytes.left)
        read_protobuf_file(capture, cursor_slice(&bytes, cursor_u32(&bytes)));
}

static void read_event_ids(struct capture *capture, struct cursor *body)
{
    for (uint64_t count = cursor_u64(body); count && body->left >= 16; count--) {
        uint64_t index = cursor_u64(body);
        uint64_t id = cursor_u64(body);

        if (index < capture->events.count)
            capture_add_event_id(capture, capture->events.items[index], id);
    }
}

static void read_whole_record(struct capture *capture, struct cursor bytes)
{
    uint32_t type = cursor_u32(&bytes);

    cursor_u32(&bytes);
    if (type == SIMPLEPERF_RECORD_EVENT_IDS)
        read_event_ids(capture, &bytes);
    else if (type == SIMPLEPERF_RECORD_TRACING_DATA || type == RECORD_TRACING_DATA)
        tracing_data_read(capture, cursor_slice(&bytes, cursor_u32(&bytes)));
}

void android_read_record(struct capture *capture, const struct perf_event_header *record,
                         struct buffer *joined)
{
    struct cursor body = record_body(record);

    if (record->type == SIMPLEPERF_RECORD_PIECE) {
        buffer_put(joined, body.next, body.left);
    } else if (record->type == SIMPLEPERF_RECORD_PIECES_END) {
        read_whole_record(capture, cursor_over(joined->bytes, joined->size));
        buffer_free(joined);
    } else {
        read_whole_record(capture, cursor_over(record, record->size));
    }
}
