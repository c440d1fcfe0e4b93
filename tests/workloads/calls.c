/* calls COUNT: calls parse(i, "word") that often, then nap() for 2 ms ten times and 20 ms once. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

volatile int watched;

__attribute__((noipa)) static int parse(int number, const char *word)
{
    return number + word[0];
}

__attribute__((noipa)) static void nap(long milliseconds)
{
    nanosleep(&(struct timespec){0, milliseconds * 1000000}, NULL);
}

__attribute__((noipa)) static void scribble(int value)
{
    watched = value;
}

int main(int argc, char **argv)
{
    int count = argc > 1 ? atoi(argv[1]) : 100;

    /* Half of the calls are a child's, which has to inherit the events. */
    pid_t child = fork();

    if (child < 0)
        return 1;
    for (int i = child ? 0 : count / 2; i < (child ? count / 2 : count); i++)
        scribble(parse(i, "word"));
    if (!child)
        return 0;
    wait(NULL);
    for (int i = 0; i < 10; i++)
        nap(2);
    nap(20);
    return 0;
}
