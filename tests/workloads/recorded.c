/*
 * usage: recorded STEP...
 * Does each step in turn, for the tests of recording:
 *   spin=MS      use that much CPU time in hot_loop; 0 is for ever
 *   fault=N      take one page fault on each of N pages, in touch_pages
 *   thread=NAME  start a thread of that name, which spins for ever in thread_loop
 *   child=MS     wait for a child that spins
 *   storm=N      start N children in turn, each of which makes code at run time
 *   wait         print a line, then wait for one
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FRAME static __attribute__((noipa))

static volatile unsigned sink;
static sem_t has_started;

static long long cpu_time_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

FRAME void hot_loop(long milliseconds)
{
    for (long long end = cpu_time_ms() + milliseconds; !milliseconds || cpu_time_ms() < end;) {
        for (int i = 0; i < 200000; i++)
            sink++;
    }
}

FRAME void touch_pages(volatile char *pages, size_t size, size_t page_size)
{
    for (size_t offset = 0; offset < size; offset += page_size)
        pages[offset] = 1;
}

static void fault(long count)
{
    size_t page_size = (size_t)getpagesize(), size = (size_t)count * page_size;
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    madvise(pages, size, MADV_NOHUGEPAGE);
    touch_pages(pages, size, page_size);
    munmap(pages, size);
}

FRAME void *thread_loop(void *name)
{
    pthread_setname_np(pthread_self(), name);
    sem_post(&has_started);
    for (;;)
        sink++;
    return NULL;
}

static void make_code(long size)
{
    mmap(NULL, (size_t)size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void in_child(void (*work)(long), long amount)
{
    if (fork() == 0) {
        pthread_setname_np(pthread_self(), "child");
        work(amount);
        _exit(0);
    }
    wait(NULL);
}

int main(int count, char **steps)
{
    sem_init(&has_started, 0, 0);
    for (int i = 1; i < count; i++) {
        char *value = steps[i], *step = strsep(&value, "=");
        long number = value ? strtol(value, NULL, 10) : 0;
        pthread_t thread;
        char line[8];

        if (strcmp(step, "spin") == 0) {
            hot_loop(number);
        } else if (strcmp(step, "fault") == 0) {
            fault(number);
        } else if (strcmp(step, "thread") == 0) {
            pthread_create(&thread, NULL, thread_loop, value);
            sem_wait(&has_started);
        } else if (strcmp(step, "child") == 0) {
            in_child(hot_loop, number);
        } else if (strcmp(step, "storm") == 0) {
            while (number--)
                in_child(make_code, 1);
        } else if (puts("waiting") < 0 || fflush(stdout) || !fgets(line, sizeof(line), stdin)) {
            return 1;
        }
    }
    return 0;
}
