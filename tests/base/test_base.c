#include "tests/support/unit.h"

#include <math.h>

#include "base/cpu_list.h"
#include "base/cursor.h"
#include "base/intern.h"
#include "base/io/json.h"
#include "base/io/table.h"
#include "base/number.h"
#include "base/text.h"

TEST(map_agrees_with_an_array_through_insertions_and_removals)
{
    enum {
        KEYS = 500
    };
    uint64_t model[KEYS] = {0};
    struct map map = {0};

    for (uint64_t step = 1; step < 100000; step++) {
        uint64_t key = hash_mix(step) % KEYS;
        const struct map_entry *entry = map_find(&map, key << 40);

        assert_int_equal(entry ? entry->number : 0, model[key]);
        model[key] = step % 3 ? step : 0;
        if (model[key])
            map_put(&map, key << 40)->number = step;
        else
            map_remove(&map, key << 40);
    }
    map_free(&map);
}

TEST(intern_numbers_values_in_order_of_first_sight)
{
    struct intern table = {0};

    for (uint32_t i = 0; i < 20000; i++) {
        uint32_t value = i % 10000;

        assert_int_equal(intern_bytes(&table, &value, sizeof(value)), value);
    }
    assert_int_equal(intern_string(&table, ""), 10000);
    assert_string_equal(intern_get(&table, intern_string(&table, "name")), "name");
    intern_free(&table);
}

TEST(a_cursor_stays_overrun)
{
    struct cursor cursor = cursor_over("\x01\x02unended", 9);

    assert_int_equal(cursor_u16(&cursor), 0x0201);
    assert_string_equal(cursor_string(&cursor), "");
    assert_int_equal(cursor_u8(&cursor), 0);
    assert_true(cursor.overrun);
    cursor = cursor_over("12345678", 8);
    assert_null(cursor_take_array(&cursor, 1ULL << 61, 8));
}

TEST(clean_text_spells_out_all_that_is_not_printable)
{
    static const char *const cases[][2] = {
        {"caf\xc3\xa9<&>", "caf\xc3\xa9<&>"}, {"a\033[2J\n", "a\\x1b[2J\\x0a"},
        {"cut\xe2\x82", "cut\\xe2\\x82"},     {"\xc2\x9b", "\\xc2\\x9b"},
        {"\xed\xa0\x80", "\\xed\\xa0\\x80"},
    };
    struct arena arena = {0};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(text_clean(&arena, cases[i][0]), cases[i][1]);
        assert_string_equal(text_clean(&arena, cases[i][1]), cases[i][1]);
    }
    assert_int_equal(text_width("a\xe6\xbc\xa2"), 3);
    assert_int_equal(text_fit("a\xe6\xbc\xa2", 2), 1);
    arena_free(&arena);
}

TEST(numbers_read_as_people_type_them)
{
    uint64_t value = 0;

    assert_true(number_parse_u64("010", &value) && value == 10);
    assert_true(number_parse_u64("0x1F", &value) && value == 31);
    assert_true(number_parse_size("1.5 mib", &value) && value == 1572864);
    assert_true(number_parse_duration("0.25", &value) && value == 250000000);
    assert_true(number_parse_duration("2m", &value) && value == 120000000000);
    assert_false(number_parse_u64("-1", &value));
    assert_false(number_parse_u64("18446744073709551616", &value));
    assert_false(number_parse_size("nan", &value));
    assert_false(number_parse_duration("-3s", &value));
    assert_false(number_parse_u64("12x", &value));
    assert_int_equal(value, 120000000000);

    double real = 7;

    assert_false(number_parse_double("1.5x", &real) || number_parse_double("inf", &real));
    assert_true(real == 7);
    assert_string_equal(format_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
}

TEST(cpu_lists_round_trip)
{
    struct cpu_list list;
    struct buffer text = {0};

    assert_true(cpu_list_parse(" 6, 0-2 ,3,1023\n", &list));
    cpu_list_append_text(&list, &text);
    assert_string_equal(buffer_text(&text), "0-3,6,1023");
    assert_false(cpu_list_parse("3-1", &list));
    assert_false(cpu_list_parse("1024", &list));
    assert_false(cpu_list_parse("1,,2", &list));
    buffer_free(&text);
}

TEST(tables_and_json_keep_names_as_text)
{
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    struct table table = {0};
    struct json json = {.out = out, .compact = true};

    table_column(&table, "Name", TABLE_LEFT);
    table_column(&table, "Count", TABLE_RIGHT);
    table_text(&table, "=a,\"b\"\n");
    table_cell(&table, "%d", -12);
    table_print(&table, out);
    text_print_csv(out, "=a,\"b\"\n", ",");
    json_object(&json, NULL);
    json_array(&json, "\"\xff");
    json_double(&json, NULL, NAN);
    json_u64(&json, NULL, UINT64_MAX);
    json_end(&json);
    json_end(&json);
    fclose(out);
    assert_string_equal(text, "Name        Count\n"
                              "=a,\"b\"\\x0a    -12\n"
                              "\"'=a,\"\"b\"\"\\x0a\""
                              "{\"\\\"\\\\xff\":[null,18446744073709551615]}\n");
    table_free(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(map_agrees_with_an_array_through_insertions_and_removals),
        cmocka_unit_test(intern_numbers_values_in_order_of_first_sight),
        cmocka_unit_test(a_cursor_stays_overrun),
        cmocka_unit_test(clean_text_spells_out_all_that_is_not_printable),
        cmocka_unit_test(numbers_read_as_people_type_them),
        cmocka_unit_test(cpu_lists_round_trip),
        cmocka_unit_test(tables_and_json_keep_names_as_text),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
