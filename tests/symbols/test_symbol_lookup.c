#include "tests/support/unit.h"

#include "symbols/jit_map.h"
#include "tests/support/made_process.h"

static const char *name_at(const struct symbol_table *table, uint64_t address)
{
    struct carried_symbol symbol;

    return symbol_table_find(table, address, &symbol) ? symbol.name : "";
}

TEST(the_innermost_symbol_wins_and_a_gap_has_none)
{
    struct symbol_table table = {0};

    assert_string_equal(name_at(&table, 0), "");
    symbol_table_add(&table, 0xffff800000000000, 16, "high");
    symbol_table_add(&table, 120, 10, "inner");
    symbol_table_add(&table, 100, 50, "outer");
    symbol_table_sort(&table);
    assert_string_equal(name_at(&table, 99), "");
    assert_string_equal(name_at(&table, 100), "outer");
    assert_string_equal(name_at(&table, 129), "inner");
    assert_string_equal(name_at(&table, 130), "outer");
    assert_string_equal(name_at(&table, 150), "");
    assert_string_equal(name_at(&table, 0xffff80000000000f), "high");
    assert_int_equal(symbol_table_next_start(&table, 100), 120);
    assert_int_equal(symbol_table_next_start(&table, 0xffff800000000000), UINT64_MAX);
    symbol_table_free(&table);
}

TEST(symbols_in_any_order_are_found_at_both_ends)
{
    struct symbol_table table = {0};
    struct carried_symbol symbol;
    uint64_t seed = 0;

    for (int i = 0; i < 5000; i++)
        symbol_table_add(&table, random_below(&seed, UINT64_MAX) & ~0xffULL, 100, "f");
    symbol_table_sort(&table);
    seed = 0;
    for (int i = 0; i < 5000; i++) {
        uint64_t start = random_below(&seed, UINT64_MAX) & ~0xffULL;

        assert_true(symbol_table_find(&table, start, &symbol) && symbol.start == start);
        assert_true(symbol_table_find(&table, start + 99, &symbol) && symbol.start == start);
        assert_false(symbol_table_find(&table, start + 100, &symbol));
    }
    symbol_table_free(&table);
}

TEST(the_latest_of_a_jits_overlapping_ranges_wins)
{
    for (uint64_t seed = 0; seed < 20000;) {
        AUTO_FREE struct buffer text = {0};
        struct jit_map map = {0};
        struct carried_symbol symbol;
        int latest[1100] = {0};

        for (int line = 1; line <= 100; line++) {
            unsigned start = (unsigned)random_below(&seed, 800);
            unsigned size = (unsigned)random_below(&seed, line % 30 ? 20 : 300);

            buffer_print(&text, "%x %x %d\n", start, size, line);
            while (size--)
                latest[start + size] = line;
        }

        FILE *in = fmemopen(text.bytes, text.size, "r");

        jit_map_read(&map, in, false);
        for (size_t i = 0; i < COUNT_OF(latest); i++) {
            bool is_found = jit_map_find(&map, i, &symbol);

            assert_int_equal(is_found ? strtol(symbol.name, NULL, 10) : 0, latest[i]);
            assert_true(!is_found || (symbol.start == i) == (!i || latest[i - 1] != latest[i]));
        }
        jit_map_free(&map);
        fclose(in);
    }
}

TEST(a_name_is_demangled_and_ends_with_its_function)
{
    struct made_process process;

    made_process_open(&process, "aarch64");

    uint64_t start = made_process_address(&process, "_ZN5shape4areaEv");
    struct symbol symbol = made_process_symbol(&process, start + 7);

    assert_string_equal(symbol.name, "shape::area");
    assert_true(symbol.start == start - 0x400000 && symbol.size == 8);
    assert_null(made_process_symbol(&process, start + 8).raw_name);
    made_process_close(&process);
}

TEST(a_thumb_function_starts_before_the_address_in_its_symbol)
{
    struct made_process process;

    made_process_open(&process, "armv7");

    uint64_t address = made_process_address(&process, "thumb");

    assert_true(address & 1);
    assert_string_equal(made_process_symbol(&process, address - 1).name, "thumb");
    assert_string_equal(made_process_symbol(&process, address - 2).name, "outer");
    made_process_close(&process);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_innermost_symbol_wins_and_a_gap_has_none),
        cmocka_unit_test(symbols_in_any_order_are_found_at_both_ends),
        cmocka_unit_test(the_latest_of_a_jits_overlapping_ranges_wins),
        cmocka_unit_test(a_name_is_demangled_and_ends_with_its_function),
        cmocka_unit_test(a_thumb_function_starts_before_the_address_in_its_symbol),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
