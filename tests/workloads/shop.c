/*
 * usage: app [forever]
 * The `./app` of the manual and of --help. It has each function, thread, type and address that
 * their commands name, and something for each command to find.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define NAMED __attribute__((noipa))

enum {
    ORDERS = 16384, /* more than the emulated L2 holds */
    PASSES = 8,
    PAGE = 0x420000,
    WATCHED = 0x42004c
};

struct order {
    long price;
    char note[56];
};

static struct order orders[ORDERS];
static pthread_mutex_t order_lock = PTHREAD_MUTEX_INITIALIZER;
static void *volatile latest;

NAMED static long process_data(const struct order *list)
{
    long total = 0;

    for (int i = 0; i < ORDERS; i++)
        total += list[i].price;
    return total;
}

NAMED static void *rte_malloc(const char *type, size_t size)
{
    (void)type;
    return malloc(size);
}

NAMED static void rte_free(void *block)
{
    free(block);
}

NAMED static void cache_fill(void)
{
    latest = malloc(100);
    latest = NULL;
}

NAMED static int parse(int count, const char *word)
{
    return count + word[0];
}

NAMED static int parse_header(char *word)
{
    return parse(7, strcpy(word, "GET")) + 1;
}

NAMED static void handle_request(int log)
{
    static char page[8192];
    char *word = rte_malloc("word", 24);

    *(volatile int *)WATCHED = parse_header(word);
    rte_free(word);
    cache_fill();
    if (open("/absent", O_RDONLY) >= 0 || write(log, page, sizeof(page)) < 0)
        abort();
    fsync(log);
}

static void *work(void *unused)
{
    pthread_setname_np(pthread_self(), "worker");
    pthread_mutex_lock(&order_lock);
    for (int pass = 0; pass < PASSES; pass++)
        process_data(orders);
    pthread_mutex_unlock(&order_lock);
    return unused;
}

static void *control(void *unused)
{
    pthread_setname_np(pthread_self(), "control");
    while (usleep(50000) == 0)
        continue;
    return unused;
}

int main(int argc, char **argv)
{
    int is_endless = argc > 1 && strcmp(argv[1], "forever") == 0;
    int log = open("/dev/null", O_WRONLY);
    pthread_t thread;

    if (mmap((void *)PAGE, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
             -1, 0) == MAP_FAILED)
        return 1;
    if (is_endless)
        pthread_create(&thread, NULL, control, NULL);
    for (int round = 0; round < 4 || is_endless; round++) {
        pthread_mutex_lock(&order_lock);
        pthread_create(&thread, NULL, work, NULL);
        handle_request(log);
        usleep(is_endless ? 500000 : 15000);
        pthread_mutex_unlock(&order_lock);
        pthread_join(thread, NULL);
    }
    return 0;
}
