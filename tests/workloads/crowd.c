/*
 * usage: crowd spin ROUNDS | crowd threads COUNT ROUNDS | crowd processes COUNT ROUNDS
 * A round is two instructions. Threads are all started, and named, before "ready" is printed, and
 * spin once a line has been read. Processes run one after the other.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static long rounds;
static pthread_barrier_t start;

__attribute__((noipa)) static void spin(long left)
{
    while (left--)
        __asm__ volatile("");
}

static void *work(void *unused)
{
    pthread_barrier_wait(&start);
    spin(rounds);
    return unused;
}

static int run_threads(int count)
{
    pthread_t threads[count];
    pthread_attr_t attributes;
    char name[24];

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 128 * 1024);
    pthread_barrier_init(&start, NULL, count + 1);
    for (int i = 0; i < count; i++) {
        if (pthread_create(&threads[i], &attributes, work, NULL))
            return 1;
        snprintf(name, sizeof(name), "worker-%d", i);
        pthread_setname_np(threads[i], name);
    }
    puts("ready");
    fflush(stdout);
    getchar();
    pthread_barrier_wait(&start);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}

static int run_processes(int count, char **argv)
{
    char *words[] = {argv[0], "spin", argv[3], NULL};
    pid_t child;

    while (count--) {
        if (posix_spawn(&child, argv[0], NULL, NULL, words, environ) || wait(NULL) < 0)
            return 1;
    }
    return 0;
}

int main(int argc, char **argv)
{
    rounds = atol(argv[argc - 1]);
    if (argc == 4)
        return strcmp(argv[1], "threads") == 0 ? run_threads(atoi(argv[2]))
                                               : run_processes(atoi(argv[2]), argv);
    spin(rounds);
    return 0;
}
