/*
 * One loop only computes. The other misses L2 once a round, on one line, and hits L1 on another.
 * The tests find the two lines by their comments.
 */
#include <stddef.h>

enum {
    LINE_BYTES = 64,
    LINES = 32768,
    PASSES = 30,
    ROUNDS = 12000000
};

static volatile char large[LINES * LINE_BYTES];
static volatile char small[LINE_BYTES];

__attribute__((noipa)) static unsigned compute(unsigned value)
{
    for (unsigned round = 0; round < ROUNDS; round++)
        value = (value ^ round) * 33 + (value >> 7);
    return value;
}

/* A sample lands a few instructions after its event, so each line goes on for a while. */
#define LINGER() __asm__ volatile(".rept 24\nnop\n.endr")

__attribute__((noipa)) static void stride(void)
{
    for (size_t line = 0; line < LINES; line++) {
        (void)large[line * LINE_BYTES], ({ LINGER(); }); /* misses */
        (void)small[0], ({ LINGER(); });                 /* hits */
    }
}

int main(void)
{
    for (int pass = 0; pass < PASSES; pass++)
        stride();
    return compute(1) == 1;
}
