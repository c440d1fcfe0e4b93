/* Spins in one function and then in another, for a live view to follow. */
#include <signal.h>
#include <sys/prctl.h>

#define APART __attribute__((noipa))

static volatile sig_atomic_t has_turned;

static void turn(int number)
{
    (void)number;
    has_turned = 1;
}

APART void first_phase(void)
{
    while (!has_turned)
        continue;
}

APART void second_phase(void)
{
    while (has_turned)
        continue;
}

/* It turns on SIGUSR1. argv[1] becomes its name. */
int main(int argc, char **argv)
{
    signal(SIGUSR1, turn);
    if (argc > 1)
        prctl(PR_SET_NAME, argv[1]);
    first_phase();
    second_phase();
    return 0;
}
