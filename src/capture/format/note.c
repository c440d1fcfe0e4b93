#include "capture/format/note.h"

#include "base/cursor.h"
#include "capture/format/record.h"

#define NOTE_MAGIC 0x48435250 /* "PRCH" */

/* The numbers are part of the format. */
enum note_kind {
    NOTE_FACT = 1,
    NOTE_EVENT = 2,
    NOTE_EVENT_FORMAT = 4,
    NOTE_MODULE = 5,
    NOTE_MODULE_IMAGE = 6,
    NOTE_SYMBOL = 7,
    NOTE_END = 8,
    NOTE_PROGRESS = 9,
    NOTE_PACKED_SYMBOLS = 10,
};

/* So that any note fits a record. */
enum {
    LONGEST_NAME = 4096,
    LONGEST_TEXT = 56 * 1024,
    LONGEST_PACKED_NUMBERS = 25, /* of a symbol that is alone in its module */
    SMALLEST_SYMBOL_NOTE = 40,   /* in bytes */
};

static size_t note_begin(struct buffer *out, enum note_kind kind)
{
    size_t start = record_begin(out, RECORD_NOTE, 0);

    buffer_put_u32(out, NOTE_MAGIC);
    buffer_put_u32(out, (uint32_t)kind << 16 | NOTE_VERSION);
    return start;
}

static void put_text(struct buffer *out, const char *text, size_t limit)
{
    if (text)
        buffer_put(out, text, strnlen(text, limit));
    buffer_put(out, "", 1);
}

/* Bytes of any length, in pieces that each say how much is still to come. */
static void put_pieces(struct buffer *out, enum note_kind kind, uint32_t owner, const void *bytes,
                       size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t piece = MIN(size - done, LONGEST_TEXT);
        size_t start = note_begin(out, kind);

        buffer_put_u32(out, owner);
        buffer_put_u32(out, (uint32_t)piece);
        buffer_put_u32(out, (uint32_t)(size - done - piece));
        buffer_put(out, (const uint8_t *)bytes + done, piece);
        record_finish(out, start);
        done += piece;
    }
}

void note_encode_fact(const struct fact *fact, struct buffer *out)
{
    size_t start = note_begin(out, NOTE_FACT);

    put_text(out, fact->key, LONGEST_NAME);
    put_text(out, fact->value, LONGEST_TEXT);
    record_finish(out, start);
}

void note_encode_event(const struct capture_event *event, struct buffer *out)
{
    const char *names[] = {event->name, event->canonical, event->pmu, event->core,
                           event->trace_system};
    size_t start = note_begin(out, NOTE_EVENT);

    buffer_put_u32(out, event->index);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        put_text(out, names[i], LONGEST_NAME);
    record_finish(out, start);
    if (event->trace_format)
        put_pieces(out, NOTE_EVENT_FORMAT, event->index, event->trace_format,
                   strlen(event->trace_format));
}

void note_encode_module(const struct module *module, struct buffer *out)
{
    size_t start = note_begin(out, NOTE_MODULE);

    buffer_put_u32(out, module->id);
    buffer_put_u32(out, module->kind);
    buffer_put_u64(out, module->file_id);
    buffer_put_u64(out, module->code_hash);
    buffer_put_u32(out, module->build_id.size);
    buffer_put(out, module->build_id.bytes, module->build_id.size);
    put_text(out, module->path, PATH_MAX - 1);
    record_finish(out, start);
    put_pieces(out, NOTE_MODULE_IMAGE, module->id, module->image.bytes, module->image.size);
}

void note_encode_symbol(const struct module *module, const struct carried_symbol *symbol,
                        struct buffer *out)
{
    size_t start = note_begin(out, NOTE_SYMBOL);

    buffer_put_u32(out, module->id);
    buffer_put_u32(out, (uint32_t)MIN(symbol->size, UINT32_MAX));
    buffer_put_u64(out, symbol->start);
    put_text(out, symbol->name, LONGEST_TEXT);
    record_finish(out, start);
}

/* What note_begin writes. Notes from a file are read through a cursor instead. */
struct note_start {
    struct perf_event_header header;
    uint32_t magic;
    uint16_t version, kind;
};

size_t note_names_size(const void *records, size_t size)
{
    size_t done = 0;

    while (done < size) {
        const struct note_start *note = (const void *)((const uint8_t *)records + done);
        unsigned kind = note->header.type == RECORD_NOTE ? note->kind : 0;

        if (kind != NOTE_MODULE && kind != NOTE_MODULE_IMAGE && kind != NOTE_SYMBOL)
            break;
        done += note->header.size;
    }
    return done;
}

struct noted_symbol {
    uint32_t module, size;
    uint64_t start;
    const char *name;
};

static struct noted_symbol take_symbol(struct cursor *body)
{
    struct noted_symbol symbol;

    symbol.module = cursor_u32(body);
    symbol.size = cursor_u32(body);
    symbol.start = cursor_u64(body);
    symbol.name = cursor_string(body);
    return symbol;
}

static int compare_noted_symbols(const void *left_item, const void *right_item)
{
    const struct noted_symbol *left = left_item, *right = right_item;

    return COMPARE(left->module, right->module) ?: COMPARE(left->start, right->start);
}

/* Packs as many as fit one note, and returns how many. `text_end` is where their names end. */
static size_t pack_symbols(const struct noted_symbol *symbols, size_t count, struct buffer *out,
                           size_t *text_end)
{
    size_t start = note_begin(out, NOTE_PACKED_SYMBOLS), packed = 0;
    size_t size_place = out->size;

    buffer_put_u32(out, 0);
    do
        buffer_put_string(out, symbols[packed++].name);
    while (packed < count &&
           out->size - start + strlen(symbols[packed].name) + packed * LONGEST_PACKED_NUMBERS <
               LONGEST_TEXT);
    *text_end = out->size;

    uint32_t text_size = (uint32_t)(out->size - size_place - sizeof(text_size));

    memcpy(out->bytes + size_place, &text_size, sizeof(text_size));
    for (size_t i = 0; i < packed;) {
        size_t end = i + lower_bound(j, packed - i, symbols[i + j].module == symbols[i].module);

        buffer_put_varint(out, symbols[i].module);
        buffer_put_varint(out, end - i);
        for (uint64_t last = 0; i < end; last = symbols[i++].start) {
            buffer_put_varint(out, symbols[i].start - last);
            buffer_put_varint(out, symbols[i].size);
        }
    }
    record_finish(out, start);
    return packed;
}

size_t note_pack_names(const struct buffer *notes, struct buffer *out)
{
    AUTO_FREE VEC(struct noted_symbol) symbols = {0};
    size_t text_end = 0;

    /* Each step of growth would cost musl a mapping. */
    vec_reserve(&symbols, notes->size / SMALLEST_SYMBOL_NOTE);
    buffer_make_room(out, notes->size);
    for (size_t done = 0; done < notes->size;) {
        const struct note_start *note = (const void *)(notes->bytes + done);
        struct cursor body = cursor_over(note + 1, note->header.size - sizeof(*note));

        if (note->kind == NOTE_SYMBOL)
            vec_push(&symbols, take_symbol(&body));
        else
            buffer_put(out, note, note->header.size);
        done += note->header.size;
    }
    vec_sort(&symbols, compare_noted_symbols);
    for (size_t i = 0; i < symbols.count;)
        i += pack_symbols(symbols.items + i, symbols.count - i, out, &text_end);
    return text_end;
}

void note_encode_progress(uint64_t time, struct buffer *out)
{
    size_t start = note_begin(out, NOTE_PROGRESS);

    buffer_put_u64(out, time);
    record_finish(out, start);
}

void note_encode_end(struct buffer *out)
{
    record_finish(out, note_begin(out, NOTE_END));
}

bool note_is_ours(const struct perf_event_header *record)
{
    struct cursor body = record_body(record);

    return record->type == RECORD_NOTE && cursor_u32(&body) == NOTE_MAGIC;
}

static struct capture_event *take_event(struct note_reader *reader, struct cursor *body)
{
    uint32_t index = cursor_u32(body);

    return index < reader->capture->events.count ? reader->capture->events.items[index] : NULL;
}

static bool read_fact(struct note_reader *reader, struct cursor *body)
{
    const char *key = cursor_string(body);

    capture_add_fact(reader->capture, key, "%s", cursor_string(body));
    return true;
}

static bool read_event(struct note_reader *reader, struct cursor *body)
{
    struct capture_event *event = take_event(reader, body);

    if (!event)
        return false;

    const char **names[] = {&event->name, &event->canonical, &event->pmu, &event->core,
                            &event->trace_system};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *name = cursor_string(body);

        if (*name)
            *names[i] = arena_string(&reader->capture->arena, name);
    }
    return true;
}

/* Returns whether it was the last piece. */
static bool take_piece(struct note_reader *reader, struct cursor *body)
{
    uint32_t size = cursor_u32(body);
    uint32_t to_come = cursor_u32(body);
    struct cursor piece = cursor_slice(body, size);

    buffer_put(&reader->pieces, piece.next, piece.left);
    return !to_come && !body->overrun;
}

static bool read_event_format(struct note_reader *reader, struct cursor *body)
{
    struct capture_event *event = take_event(reader, body);

    if (event && take_piece(reader, body)) {
        event->trace_format = arena_string(&reader->capture->arena, buffer_text(&reader->pieces));
        reader->pieces.size = 0;
    }
    return event;
}

static bool read_module(struct note_reader *reader, struct cursor *body)
{
    uint32_t id = cursor_u32(body);
    uint32_t kind = cursor_u32(body);
    uint64_t file_id = cursor_u64(body);
    uint64_t code_hash = cursor_u64(body);
    struct cursor id_bytes = cursor_slice(body, cursor_u32(body));
    struct build_id build_id = build_id_from(id_bytes.next, id_bytes.left);
    const char *path = cursor_string(body);

    if (kind > MODULE_SPECIAL || body->overrun)
        return false;

    struct module *module =
        module_table_get(&reader->capture->modules, kind, path, &build_id, file_id);

    module->code_hash = code_hash;
    map_put(&reader->modules, id)->pointer = module;
    return true;
}

static bool read_module_image(struct note_reader *reader, struct cursor *body)
{
    struct module *module = map_get(&reader->modules, cursor_u32(body));

    if (module && take_piece(reader, body)) {
        /* A first image may be in use, so it is never replaced. */
        if (!module->image.size)
            buffer_put(&module->image, reader->pieces.bytes, reader->pieces.size);
        reader->pieces.size = 0;
    }
    return module;
}

static bool add_symbol(struct note_reader *reader, struct noted_symbol symbol)
{
    struct module *module = map_get(&reader->modules, symbol.module);

    if (module)
        module_add_symbol(&reader->capture->modules, module, symbol.start, symbol.size,
                          symbol.name);
    return module;
}

static bool read_symbol(struct note_reader *reader, struct cursor *body)
{
    struct noted_symbol symbol = take_symbol(body);

    return !body->overrun && add_symbol(reader, symbol);
}

static bool read_packed_symbols(struct note_reader *reader, struct cursor *body)
{
    struct cursor names = cursor_slice(body, cursor_u32(body));

    while (names.left && !body->overrun) {
        struct noted_symbol symbol = {.module = (uint32_t)cursor_varint(body)};

        for (uint64_t count = cursor_varint(body); count; count--) {
            symbol.start += cursor_varint(body);
            symbol.size = (uint32_t)cursor_varint(body);
            symbol.name = cursor_string(&names);
            if (body->overrun || names.overrun || !add_symbol(reader, symbol))
                return false;
        }
    }
    return true;
}

static bool read_progress(struct note_reader *reader, struct cursor *body)
{
    reader->complete_time = cursor_u64(body);
    return true;
}

static bool read_end(struct note_reader *reader, struct cursor *body)
{
    (void)body;
    reader->has_ended = true;
    return true;
}

int note_reader_take(struct note_reader *reader, const struct perf_event_header *record,
                     struct error *err)
{
    static bool (*const readers[])(struct note_reader *, struct cursor *) = {
        [NOTE_FACT] = read_fact,
        [NOTE_EVENT] = read_event,
        [NOTE_EVENT_FORMAT] = read_event_format,
        [NOTE_MODULE] = read_module,
        [NOTE_MODULE_IMAGE] = read_module_image,
        [NOTE_SYMBOL] = read_symbol,
        [NOTE_END] = read_end,
        [NOTE_PROGRESS] = read_progress,
        [NOTE_PACKED_SYMBOLS] = read_packed_symbols,
    };
    struct cursor body = record_body(record);

    cursor_u32(&body);

    unsigned version = cursor_u16(&body);
    unsigned kind = cursor_u16(&body);

    if (version > NOTE_VERSION) {
        error_set(err, ENOTSUP, "it has format version %u, and this release reads up to %d",
                  version, NOTE_VERSION);
        return error_remedy(err, "Read it with the release that recorded it, or a later one.");
    }
    /* The notes' facts replace those from the feature sections. */
    if (!reader->capture->note_version)
        reader->capture->facts.count = 0;
    reader->capture->note_version = version;
    if (kind >= COUNT_OF(readers) || !readers[kind])
        return 0;
    if (!readers[kind](reader, &body) || body.overrun)
        return error_set(err, EBADMSG, "a note of kind %u is damaged", kind);
    return 0;
}

void note_reader_free(struct note_reader *reader)
{
    map_free(&reader->modules);
    buffer_free(&reader->pieces);
}
