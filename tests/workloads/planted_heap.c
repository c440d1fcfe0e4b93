/* Heaps that are known to the byte. The first argument names the case. */
#define _GNU_SOURCE
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define SITE __attribute__((noipa))

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): the leaks are the point. */
static void *volatile kept[8];
static void *volatile scratch;

SITE static void *use(void *block)
{
    scratch = block;
    scratch = NULL;
    return block;
}

SITE static void leak_ten(void)
{
    for (int i = 0; i < 10; i++)
        use(malloc(400));
}

SITE static void add_leaf(void **parent)
{
    *parent = use(calloc(3, 100));
}

SITE static void leak_tree(void)
{
    add_leaf(use(malloc(72)));
}

SITE static void keep(void)
{
    kept[0] = malloc(1000);
    kept[1] = (char *)malloc(2000) + 50;
}

SITE static void spike(void)
{
    free(use(malloc(1 << 20)));
}

SITE static void churn(int count)
{
    for (int i = 0; i < count; i++)
        free(use(malloc(64)));
}

SITE static void whole_family(void)
{
    void *blocks[] = {calloc(10, 10), memalign(64, 200), aligned_alloc(128, 384), NULL,
                      realloc(use(malloc(1)), 500)};

    if (posix_memalign(&blocks[3], 256, 400) ||
        use(realloc(blocks[0], SIZE_MAX / 4 * 3 / (size_t)(1 + !getpid()))))
        abort();
    for (size_t i = 0; i < sizeof(blocks) / sizeof(*blocks); i++)
        free(use(blocks[i]));
}

SITE static void map_pages(void)
{
    char *pages = mmap(NULL, 5 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    munmap(pages + (1 << 16), 1 << 16);

    /* The front of the last three moves onto the first, and shrinks. Its end stays. */
    mremap(pages + (2 << 16), 2 << 16, 1 << 16, MREMAP_MAYMOVE | MREMAP_FIXED, pages);
}

SITE static void *worker(void *unused)
{
    char deep[40000];

    memset(deep, 1, sizeof(deep));
    use(deep);
    churn(5000);
    leak_ten();
    return unused;
}

static int ending;

static void run_threads(void *(*work)(void *), int polls)
{
    pthread_t threads[3];

    ending = epoll_create(1);
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, work, NULL);

    /* The kernel never restarts this call by itself. */
    if (polls && epoll_wait(ending, &(struct epoll_event){0}, 1, -1) != 1)
        abort();
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
}

SITE static void grow(void)
{
    void **link = malloc(1000);

    *link = kept[2];
    kept[2] = link;
}

SITE static void hoard(void)
{
    for (;;)
        kept[2] = memset(malloc(1 << 16), 1, 1 << 16);
}

/* Checks its own blocks and sleeps, so that any harm ends it. */
SITE static void *serve(void *unused)
{
    for (size_t size = 1; access("stop", F_OK) != 0; size = size % 3000 + 37) {
        char *block = use(calloc(1, size));

        block[size - 1] = 7;
        block = use(realloc(block, 2 * size));
        if (block[size - 1] != 7 || (size > 1 && block[0]))
            abort();
        free(block);
        churn(20);
        if (usleep(500))
            abort();
    }
    epoll_ctl(ending, EPOLL_CTL_ADD, eventfd(1, 0), &(struct epoll_event){.events = EPOLLIN});
    return unused;
}

SITE void *pool_get(const char *label, size_t size);
SITE void pool_put(void *block);

void *pool_get(const char *label, size_t size)
{
    static char *next;

    next = (next ?: (kept[3] = malloc(1 << 16))) + size;
    return use(label ? next - size : NULL);
}

void pool_put(void *block)
{
    use(use(block));
    scratch = NULL;
}

SITE static void use_pool(void)
{
    for (int i = 0; i < 20; i++)
        pool_put(pool_get("cell", 48));
    kept[4] = pool_get("cell", 96);
}

static void plant(void)
{
    keep();
    leak_ten();
    leak_tree();
    spike();
    whole_family();
    map_pages();
    churn(1000);
}

/* NOLINTEND(clang-analyzer-unix.Malloc) */

int main(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "exit";

    if (strcmp(name, "threads") == 0) {
        run_threads(worker, 0);
    } else if (strcmp(name, "serve") == 0) {
        run_threads(serve, argc == 2);
    } else if (strcmp(name, "pool") == 0) {
        use_pool();
    } else if (strcmp(name, "churn") == 0) {
        churn(atoi(argv[2]));
    } else if (strcmp(name, "grow") == 0) {
        for (leak_ten(); usleep(5000) == 0; churn(3))
            grow();
    } else if (strcmp(name, "hoard") == 0) {
        leak_ten();
        hoard();
    } else if (strcmp(name, "family") == 0) {
        keep();
        if (!fork())
            return leak_ten(), churn(7), 0;
        if (!vfork()) // NOLINT(clang-analyzer-security.insecureAPI.vfork)
            _exit(execl(argv[0], argv[0], "churn", "11", NULL));
        while (wait(NULL) > 0)
            continue;
    } else {
        plant();
    }
    if (strcmp(name, "_exit") == 0)
        _exit(3);
    if (strcmp(name, "crash") == 0 || strcmp(name, "kill") == 0)
        raise(name[0] == 'c' ? SIGSEGV : SIGKILL);
    return 0;
}
