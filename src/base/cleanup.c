#include "base/cleanup.h"

#include <stdlib.h>
#include <unistd.h>

static struct cleanup *pending;
static pid_t owner;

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
    /* C guarantees room for 32 handlers, so this one cannot be refused. */
    if (!owner)
        atexit(run_pending);
    if (owner != getpid())
        pending = NULL;
    owner = getpid();
    *cleanup = (struct cleanup){undo, context, pending};
    pending = cleanup;
}

void cleanup_cancel(struct cleanup *cleanup)
{
    for (struct cleanup **link = &pending; *link; link = &(*link)->next) {
        if (*link == cleanup) {
            *link = cleanup->next;
            return;
        }
    }
}
