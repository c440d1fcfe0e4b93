/* waits SCENE [ROUNDS]: threads whose waits are known in advance. The scenes are listed in main. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))
#define MS 1000000LL

/* After the last call of a function, so that it stays on the stack. */
#define NO_TAIL_CALL() __asm__ volatile("")

static int rounds = 10;
static long long epoch;

pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t queue_filled = PTHREAD_COND_INITIALIZER;
static int is_over;
static int there[2], back[2];

static long long now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static inline __attribute__((always_inline)) void sleep_until(long long time)
{
    struct timespec end = {time / (1000 * MS), time % (1000 * MS)};

    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL);
}

/* Each round lasts 50 ms. */
static long long moment(int round, int milliseconds)
{
    return epoch + (50 * round + milliseconds) * MS;
}

KEEP static void spin_until(long long time)
{
    while (now() < time) {
        for (volatile int i = 0; i < 2000; i++)
            continue;
    }
}

/* A priority of 0 is an ordinary thread. */
static void become(const char *name, int priority, int cpu)
{
    cpu_set_t cpus;

    CPU_ZERO(&cpus);
    CPU_SET(cpu < 0 ? 0 : cpu, &cpus);
    prctl(PR_SET_NAME, name);
    if ((cpu >= 0 && sched_setaffinity(0, sizeof(cpus), &cpus) != 0) ||
        (priority &&
         pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){priority}) != 0))
        abort();
}

KEEP static void sleep_long(void)
{
    sleep_until(now() + 30 * MS);
}

KEEP static void sleep_short(void)
{
    sleep_until(now() + 10 * MS);
}

/* 30 ms asleep, 10 ms asleep and 5 ms at work. It prints the three sums in microseconds. */
static void *sleeper(void *unused)
{
    long long sums[3] = {0};

    become("sleeper", 0, -1);
    for (int round = 0; round < rounds; round++) {
        long long first = now();
        sleep_long();
        long long second = now();
        sleep_short();
        long long third = now();
        spin_until(third + 5 * MS);
        sums[0] += second - first;
        sums[1] += third - second;
        sums[2] += now() - third;
    }
    printf("%lld %lld %lld\n", sums[0] / 1000, sums[1] / 1000, sums[2] / 1000);
    return unused;
}

/* perf leaves out the run in which a thread exits, so nothing of interest happens in that. */
static void *retire(void *result)
{
    sleep_until(moment(rounds, 0));
    return result;
}

/* It wakes 2 ms into the hog's 10, and so is 8 ms late. */
static void *control(void *unused)
{
    become("control", 50, 0);
    for (int round = 0; round < rounds; round++)
        sleep_until(moment(round, 4));
    return retire(unused);
}

static void *hog(void *unused)
{
    become("hog", 80, 0);
    for (int round = 0; round < rounds; round++) {
        sleep_until(moment(round, 2));
        spin_until(moment(round, 12));
    }
    return retire(unused);
}

/* It is at work when the hog comes, and so is preempted for 10 ms. */
static void *worker(void *unused)
{
    become("worker", 10, 0);
    for (int round = 0; round < rounds; round++) {
        sleep_until(moment(round, 0));
        spin_until(moment(round, 13));
    }
    return retire(unused);
}

static void *wanderer(void *unused)
{
    for (int round = 0; round <= rounds; round++) {
        become("wanderer", 0, round % 2);
        sleep_until(moment(round, 20));
    }
    return unused;
}

KEEP static void rebuild_table(int round)
{
    pthread_mutex_lock(&table_lock);
    sleep_until(moment(round, 25));
    pthread_mutex_unlock(&table_lock);
    NO_TAIL_CALL();
}

static void *holder(void *unused)
{
    become("holder", 0, -1);
    for (int round = 0; round < rounds; round++) {
        sleep_until(moment(round, 0));
        rebuild_table(round);
    }
    return unused;
}

static void *hoarder(void *unused)
{
    pthread_mutex_lock(&table_lock);
    pause();
    return unused;
}

KEEP static void look_up(void)
{
    pthread_mutex_lock(&table_lock);
    pthread_mutex_unlock(&table_lock);
    NO_TAIL_CALL();
}

/* It comes 5 ms into the holder's 25, and so waits 20. */
static void *reader(void *is_urgent)
{
    become("reader", is_urgent ? 50 : 0, -1);
    for (int round = 0; round < rounds; round++) {
        sleep_until(moment(round, 5));
        look_up();
    }
    pthread_mutex_lock(&queue_lock);
    is_over = 1;
    pthread_mutex_unlock(&queue_lock);
    pthread_cond_broadcast(&queue_filled);
    return NULL;
}

static void *urgent_reader(void *unused)
{
    return reader(&unused);
}

KEEP static void *await_work(void *unused)
{
    become("idler", 0, -1);
    pthread_mutex_lock(&queue_lock);
    while (!is_over)
        pthread_cond_wait(&queue_filled, &queue_lock);
    pthread_mutex_unlock(&queue_lock);
    return unused;
}

static void pass(int from, int to, int is_first)
{
    char token = 0;

    for (int round = 0; round < rounds; round++) {
        if (((!is_first || round) && read(from, &token, 1) != 1) || write(to, &token, 1) != 1)
            abort();
    }
}

/* These two never wait for longer than the other takes to answer. */
static void *ping(void *unused)
{
    become("ping", 50, 0);
    pass(back[0], there[1], 1);
    return unused;
}

static void *pong(void *unused)
{
    become("pong", 50, 0);
    pass(there[0], back[1], 0);
    return unused;
}

static void *dormant(void *unused)
{
    become("dormant", 0, -1);
    pause();
    return unused;
}

int main(int argc, char **argv)
{
    static const struct scene {
        const char *name;
        void *(*threads[5])(void *);
    } scenes[] = {
        {"sleeps", {sleeper}},
        {"delay", {control, hog, worker}},
        {"migration", {wanderer}},
        {"mutex", {holder, reader, await_work}},
        {"inversion", {holder, urgent_reader}},
        {"inheritance", {holder, urgent_reader}},
        {"deadlock", {hoarder, reader}},
        {"pingpong", {ping, pong}},
        {"dormant", {dormant, sleeper}},
    };
    const struct scene *scene = scenes;
    pthread_t threads[5];
    pthread_mutexattr_t inheriting;

    while (argc < 2 || strcmp(scene->name, argv[1]) != 0) {
        if (++scene == scenes + sizeof(scenes) / sizeof(*scenes))
            return 2;
    }
    rounds = argc > 2 ? atoi(argv[2]) : rounds;
    pthread_mutexattr_init(&inheriting);
    pthread_mutexattr_setprotocol(&inheriting, PTHREAD_PRIO_INHERIT);
    if (strcmp(scene->name, "inheritance") == 0)
        pthread_mutex_init(&table_lock, &inheriting);
    if (pipe(there) != 0 || pipe(back) != 0)
        return 1;
    epoch = now() + 50 * MS;
    for (int i = 0; scene->threads[i]; i++)
        pthread_create(&threads[i], NULL, scene->threads[i], NULL);
    for (int i = 0; scene->threads[i]; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
