/* Never run: functions of each kind that a symbol table and DWARF can describe. */
#include <stdlib.h>

#ifndef SEED
#define SEED 33
#endif

static inline __attribute__((always_inline)) int inner(const volatile int *values, int index)
{
    return values[index] * SEED;
}

static inline __attribute__((always_inline)) int outer(const volatile int *values, int count)
{
    int sum = 0;

    for (int i = 0; i < count; i++)
        sum += inner(values, i);
    return sum;
}

__attribute__((noinline)) int exported(const volatile int *values, int count)
{
    return outer(values, count) + 1;
}

__attribute__((noinline, used)) static int hidden(const volatile int *values, int count)
{
    return outer(values, count) ^ rand();
}

__attribute__((noinline)) double with_constants(double value)
{
    return value * 3.14159 + 2.71828;
}

#ifdef INDIRECT
static int plain_variant(int value)
{
    return value * 7;
}

static int wide_variant(int value)
{
    return value * 9;
}

static int (*choose_variant(void))(int)
{
    static volatile int is_wide;

    return is_wide ? wide_variant : plain_variant;
}

int indirect(int value) __attribute__((ifunc("choose_variant")));
#endif

int main(int argc, char **argv)
{
    return exported(&argc, 1) + hidden(&argc, 1) + (with_constants(atof(argv[0])) > 9);
}
