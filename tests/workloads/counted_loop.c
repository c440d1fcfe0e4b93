/*
 * usage: counted_loop ROUNDS [CPU]...
 * Runs a loop of ROUNDS rounds on each CPU in turn. On ARM a round is exactly two instructions.
 */
#define _GNU_SOURCE
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((noipa)) static void spin(unsigned long rounds)
{
#if defined(__aarch64__) || defined(__arm__)
    __asm__ volatile("1: subs %0, %0, #1\n bne 1b" : "+r"(rounds) : : "cc");
#else
    while (--rounds)
        __asm__ volatile("");
#endif
}

int main(int argc, char **argv)
{
    unsigned long rounds = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;

    if (!rounds) {
        fputs("usage: counted_loop ROUNDS [CPU]...\n", stderr);
        return 2;
    }
    if (argc == 2)
        spin(rounds);
    for (int i = 2; i < argc; i++) {
        cpu_set_t cpus;

        CPU_ZERO(&cpus);
        CPU_SET(atoi(argv[i]), &cpus);
        if (sched_setaffinity(0, sizeof(cpus), &cpus) != 0) {
            perror("sched_setaffinity");
            return 1;
        }
        spin(rounds);
    }
    return 0;
}
