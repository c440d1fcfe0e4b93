/* Tells perch of the calls that take, release, set up and destroy locks. */
#include "agent/agent.h"
#include "agent/lock_protocol.h"

enum {
    OWNER_DIED = 130 /* EOWNERDEAD: the caller has the robust mutex all the same */
};

__attribute__((noinline)) static uint32_t ask(const struct call *call, uint32_t slot)
{
    struct agent_request request;

    STORE(state.has_taken_lock, true);
    request.kind = REQUEST_CHECK;
    request.slot = slot;
    request.registers = (word)call->registers;
    request.thread_pointer = call->thread->owner;
    return channel_ask(&request) ? (uint32_t)request.answer.tid : 0;
}

static void send(const struct call *call, word lock, unsigned operation, uint64_t stack)
{
    send_event(call, EVENT_LOCK, lock, call->thread->tid << LOCK_TID_SHIFT | operation, stack);
}

bool locks_intercept(const struct call *call)
{
    struct agent_thread *thread = call->thread;
    volatile uint32_t *lock_epoch = &thread->lock_epoch;
    const uint32_t epoch = thread->epoch;
    const unsigned operation = call->hook->operation;

    /* Only the outermost call counts: musl's lock calls its try-lock. */
    if (state.settings.check != CHECK_THREADS || *lock_epoch == epoch ||
        !(thread->tid = thread->tid ?: ask(call, (uint32_t)(thread - state.threads))))
        return false;
    if (operation == LOCK_CREATE_THREAD) {
        ask(call, LOCK_NO_SLOT);
        return false;
    }

    word lock = argument(call, operation == LOCK_WAIT);
    uint64_t stack = stack_identify(thread, call->registers);
    bool takes = (operation & LOCK_OPERATION_MASK) == LOCK_TAKE;
    bool may_block = takes && !(operation & LOCK_MAY_GIVE_UP);

    /* A wait may be cancelled, and the agent's frames cannot be unwound. */
    if (operation == LOCK_WAIT) {
        send(call, lock, operation, stack);
        return false;
    }
    *lock_epoch = epoch;
    if (may_block || !takes)
        send(call, lock, operation | (takes ? LOCK_WANT : 0), stack);

    int result = (int)call_through(call);
    bool has_failed = result && result != OWNER_DIED;

    /* perch may have left, and come again, while the thread was blocked. */
    if ((has_failed ? may_block : takes) && LOAD(state.settings.epoch) == epoch)
        send(call, lock, has_failed ? LOCK_FAIL : operation, stack);
    *lock_epoch = 0;
    return true;
}
