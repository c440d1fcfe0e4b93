/*
 * Acts out its arguments, each a word and a number:
 *   sleep=MS   onset=MS and spike=MS (busy, in a function of that name)   miss=MS (misses the
 * caches) grow=MIB   fifo=PRIORITY
 */
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    MIB = 1 << 20,
    MISSED_BYTES = 4 * MIB,
    LINE_BYTES = 64
};

static volatile char missed[MISSED_BYTES];
static char *volatile grown;

static long now_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

#define BUSY_FUNCTION(name, step)                               \
    __attribute__((noipa)) static void name(long ms)            \
    {                                                           \
        for (long end = now_ms() + ms; now_ms() < end;) {       \
            for (int i = 0; i < MISSED_BYTES / LINE_BYTES; i++) \
                step;                                           \
        }                                                       \
    }

#define IDLE_STEP __asm__ volatile(".rept 64; nop; .endr")

BUSY_FUNCTION(onset, IDLE_STEP)
BUSY_FUNCTION(spike, IDLE_STEP)
BUSY_FUNCTION(miss, missed[i * LINE_BYTES]++)

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        char *number = argv[i];
        const char *word = strsep(&number, "=");
        long amount = strtol(number, NULL, 10);

        if (strcmp(word, "sleep") == 0)
            nanosleep(&(struct timespec){amount / 1000, amount % 1000 * 1000000}, NULL);
        else if (strcmp(word, "onset") == 0)
            onset(amount);
        else if (strcmp(word, "spike") == 0)
            spike(amount);
        else if (strcmp(word, "miss") == 0)
            miss(amount);
        else if (strcmp(word, "grow") == 0 && (grown = malloc((size_t)amount * MIB)))
            memset(grown, 1, (size_t)amount * MIB);
        else if (strcmp(word, "fifo") != 0 ||
                 sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){(int)amount}) != 0)
            return 1;
    }
    return 0;
}
