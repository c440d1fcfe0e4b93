#include "base/cleanup.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static struct cleanup *pending;
static pid_t owner;
static pthread_mutex_t lock;

__attribute__((constructor)) static void create_lock(void)
{
    pthread_mutexattr_t attributes;

    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&lock, &attributes);
}

void cleanup_hold(void)
{
    pthread_mutex_lock(&lock);
}

void cleanup_release(void)
{
    pthread_mutex_unlock(&lock);
}

static void run_pending(void)
{
    while (pending && getpid() == owner) {
        struct cleanup *cleanup = pending;

        pending = cleanup->next;
        cleanup->undo(cleanup->context);
    }
}

void cleanup_register(struct cleanup *cleanup, void (*undo)(void *context), void *context)
{
    cleanup_hold();
    /* C guarantees room for 32 handlers, so this one cannot be refused. */
    if (!owner)
        atexit(run_pending);
    if (owner != getpid())
        pending = NULL;
    owner = getpid();
    *cleanup = (struct cleanup){undo, context, pending};
    pending = cleanup;
    cleanup_release();
}

void cleanup_cancel(struct cleanup *cleanup)
{
    cleanup_hold();
    for (struct cleanup **link = &pending; *link; link = &(*link)->next) {
        if (*link == cleanup) {
            *link = cleanup->next;
            break;
        }
    }
    cleanup_release();
}

static void (*volatile last_action)(void *context);

void cleanup_set_last_action(void (*undo)(void *context))
{
    last_action = undo;
}

void cleanup_die(int signal_number)
{
    if (last_action)
        last_action(NULL);
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}
