/* Spends a tenth of a second of CPU time in one function. */
#include <time.h>

static __attribute__((noipa)) void installed_loop_spin(void)
{
    for (volatile int i = 0; i < 1000000; i++) {
    }
}

int main(void)
{
    while (clock() < CLOCKS_PER_SEC / 10)
        installed_loop_spin();
    return 0;
}
