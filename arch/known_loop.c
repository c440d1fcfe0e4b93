#include "arch/known_loop.h"

#if defined(__aarch64__)
#define LOOP "1: subs %w0, %w0, #1; bne 1b"
#elif defined(__arm__)
#pragma GCC target("arm")
#define LOOP "1: subs %0, %0, #1; bne 1b"
#else
#define LOOP "1: subl $1, %0; jnz 1b"
#endif

__attribute__((noinline)) void known_loop(uint32_t passes)
{
    __asm__ volatile(LOOP : "+r"(passes) : : "cc");
}
