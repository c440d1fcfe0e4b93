/* Code with what a disassembler meets: loops, a jump table, constants, inlining and calls. */
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noipa))

static unsigned data[4096];
volatile double sink;

static inline unsigned scramble(unsigned value)
{
    return (value ^ value >> 7) * 0x9e3779b1U; /* inlined line */
}

APART unsigned process_data(unsigned rounds)
{
    unsigned sum = 1;

    for (unsigned round = 0; round < rounds; round++) {
        for (unsigned i = 0; i < 4096; i++)
            sum = scramble(sum) + data[i]; /* hot line */
    }
    return sum;
}

APART double choose(unsigned kind, double value)
{
    switch (kind) {
    case 0:
        return value * 3.14159;
    case 1:
        return value + 2.71828;
    case 2:
        memset(data, 1, (size_t)value);
        return 0;
    case 3:
        return process_data(1);
    case 4:
        return value > 7 ? value / 1.41421 : -value;
    case 5:
        return choose(kind - 1, value) + 1;
    default:
        return value;
    }
}

int main(int argc, char **argv)
{
    unsigned rounds = argc > 1 ? (unsigned)atoi(argv[1]) : 1000;

    sink = process_data(rounds);
    for (unsigned i = 0; i < rounds; i++)
        sink = choose(i % 7, i % 4096);
    return 0;
}
