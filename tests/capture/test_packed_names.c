/* Symbols that the writer packs are read back as they were, and damage to them is an error. */
#include "tests/support/unit.h"

#include "capture/format/note.h"
#include "capture/format/record.h"

enum {
    MODULE_COUNT = 3,
    LONGEST_NAME = 50000,
};

static struct module *module_at(struct capture *capture, size_t index)
{
    static const char *const paths[MODULE_COUNT] = {"/bin/app", "/lib/libc.so", "/lib/libm.so"};

    return module_table_get(&capture->modules, MODULE_FILE, paths[index % MODULE_COUNT],
                            &(struct build_id){0}, 1);
}

/* Starts are scattered over 64 bits. Most names are short, some empty, and a few fill a note. */
static struct carried_symbol symbol_at(uint64_t seed, size_t index, struct arena *arena)
{
    uint64_t random = hash_mix(seed << 32 | (index + 1));
    int length = random % 97 ? (int)(random % 40) : LONGEST_NAME;

    return (struct carried_symbol){random >> index % 3 * 16 & ~0xffULL, 1 + (random >> 56),
                                   length ? arena_format(arena, "%0*zu", length, index) : ""};
}

static struct buffer pack(uint64_t seed, size_t count)
{
    AUTO_FREE_WITH(capture_free) struct capture capture = {0};
    AUTO_FREE struct buffer notes = {0};
    struct buffer packed = {0};

    for (size_t i = 0; i < count; i++) {
        struct carried_symbol symbol = symbol_at(seed, i, &capture.arena);

        if (i < MODULE_COUNT)
            note_encode_module(module_at(&capture, i), &notes);
        note_encode_symbol(module_at(&capture, i), &symbol, &notes);
    }

    size_t names_size = notes.size;

    note_encode_end(&notes);
    assert_int_equal(note_names_size(notes.bytes, notes.size), names_size);
    notes.size = names_size;
    assert_true(note_pack_names(&notes, &packed) <= packed.size);
    return packed;
}

static int read_notes(const struct buffer *notes, struct capture *capture)
{
    AUTO_FREE_WITH(note_reader_free) struct note_reader reader = {.capture = capture};
    struct error err;
    int status = 0;

    for (size_t done = 0; done < notes->size && !status;) {
        const struct perf_event_header *record = (const void *)(notes->bytes + done);

        status = note_reader_take(&reader, record, &err);
        done += record->size;
    }
    return status;
}

TEST(what_is_packed_is_read_back)
{
    static const size_t counts[] = {0, 1, 2, 30, 5000};

    for (uint64_t seed = 0; seed < 2 * COUNT_OF(counts); seed++) {
        AUTO_FREE struct buffer packed = pack(seed, counts[seed / 2]);
        AUTO_FREE_WITH(capture_free) struct capture capture = {0};
        size_t total = 0;

        assert_int_equal(read_notes(&packed, &capture), 0);
        for (size_t i = 0; i < MODULE_COUNT; i++)
            total += module_at(&capture, i)->symbols.count;
        assert_int_equal(total, counts[seed / 2]);
        for (size_t i = 0; i < total; i++) {
            struct carried_symbol wanted = symbol_at(seed, i, &capture.arena), found;

            assert_true(module_find_symbol(module_at(&capture, i), wanted.start, &found));
            assert_true(found.start == wanted.start && found.size == wanted.size);
            assert_string_equal(found.name, wanted.name);
        }
    }
}

TEST(a_shortened_note_is_an_error)
{
    AUTO_FREE struct buffer packed = pack(1, 30);
    struct perf_event_header *last = (void *)packed.bytes;

    for (size_t i = 0; i < MODULE_COUNT; i++)
        last = (void *)((uint8_t *)last + last->size);
    assert_ptr_equal((uint8_t *)last + last->size, packed.bytes + packed.size);
    while (last->size > 16) {
        AUTO_FREE_WITH(capture_free) struct capture capture = {0};

        last->size -= 8;
        packed.size -= 8;
        assert_int_equal(read_notes(&packed, &capture), -EBADMSG);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_packed_is_read_back),
        cmocka_unit_test(a_shortened_note_is_an_error),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
