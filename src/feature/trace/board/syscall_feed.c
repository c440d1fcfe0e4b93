#include "feature/trace/board/syscall_feed.h"

#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define FORK_TRACEPOINT "sched:sched_process_fork"
#define FIRST_PID_NAMESPACE 0xeffffffc /* its inode; eBPF sees only that namespace's pids */

enum {
    PID_LIMIT = 4 * 1024 * 1024,
    CALL_SLOTS = 1024, /* the last one stands for all higher numbers */
    THREAD_SLOTS = 4096,
    FED_ARGUMENTS = 5,
    BYTES_PER_CALL = 128,
    LARGEST_BATCH = 1024, /* of calls: they are still in the cache when they are read */

    /* In `calls`, above the number of a call whose exit the watcher needs. */
    IS_WANTED = 0x8000,
    IS_ENTRY_WATCHED = 0x4000,
};

struct feed_state {
    uint64_t lost, marked_lost;
    uint32_t exit_count, batch_mask;
    uint16_t calls[CALL_SLOTS];
    uint16_t entered[THREAD_SLOTS];    /* from `calls`. A clash of threads only costs a name */
    uint32_t followed[PID_LIMIT / 32]; /* a bit for each process */
};

/* The programs' stack. The ring gets it from `time` on, and the watcher gets all of it. */
struct frame {
    uint64_t is_entry; /* or the total of a struct fed_loss */
    uint64_t time, ids, number;
    uint64_t arguments[FED_ARGUMENTS]; /* the watcher finds an exit's result here */
};

enum {
    CONTEXT = 6,
    STATE,
    SLOT, /* the state, moved on by the thread's index in `entered` */
    VALUE,
    STACK,
};

enum {
    DONE = 1,
    NEXT,
    LOSE,
    WATCH
};

#define IN_STATE(field) offsetof(struct feed_state, field)
#define IN_FRAME(field) ((int)offsetof(struct frame, field) - (int)sizeof(struct frame))
#define POINT_AT(to, field) \
    BPF_BY_REGISTER(BPF_MOV, to, STACK), BPF_BY_NUMBER(BPF_ADD, to, IN_FRAME(field))

/* Leaves the word of the process in r0 at r1 + `followed`, its shift in r0, and its bit in r2. */
#define FIND_BIT                                                                          \
    BPF_BY_REGISTER(BPF_MOV, 1, 0), BPF_BY_NUMBER(BPF_RSH, 1, 3),                         \
        BPF_BY_NUMBER(BPF_AND, 1, PID_LIMIT / 8 - 4), BPF_BY_REGISTER(BPF_ADD, 1, STATE), \
        BPF_LOAD(BPF_W, 2, 1, IN_STATE(followed)), BPF_BY_NUMBER(BPF_AND, 0, 31),         \
        BPF_BY_REGISTER(BPF_RSH, 2, 0), BPF_BY_NUMBER(BPF_AND, 2, 1)

#define BEGIN                                                                         \
    BPF_BY_REGISTER(BPF_MOV, CONTEXT, 1), BPF_MAP_VALUE(STATE, FEED_STATE),           \
        BPF_HELPER(get_current_pid_tgid), BPF_STORE(BPF_DW, STACK, IN_FRAME(ids), 0), \
        BPF_BY_REGISTER(BPF_MOV, SLOT, 0), BPF_BY_NUMBER(BPF_RSH, 0, 32), FIND_BIT

/* Both tracepoints give the registers, and then the call's number or its result. */
#define BEGIN_CALL                                                                           \
    BEGIN, BPF_JUMP_IF(BPF_JEQ, 2, 0, DONE), BPF_BY_NUMBER(BPF_AND, SLOT, THREAD_SLOTS - 1), \
        BPF_BY_NUMBER(BPF_LSH, SLOT, 1), BPF_BY_REGISTER(BPF_ADD, SLOT, STATE),              \
        BPF_LOAD(BPF_DW, VALUE, CONTEXT, 8), BPF_STORE(BPF_DW, STACK, IN_FRAME(number), VALUE)

#define TO_RING(field, size)                                                    \
    BPF_MAP(1, FEED_RING), POINT_AT(2, field), BPF_BY_NUMBER(BPF_MOV, 3, size), \
        BPF_BY_NUMBER(BPF_MOV, 4, BPF_RB_NO_WAKEUP), BPF_HELPER(ringbuf_output)

#define SEND(size)                                                                                \
    BPF_HELPER(ktime_get_ns), BPF_STORE(BPF_DW, STACK, IN_FRAME(time), 0),                        \
        BPF_LOAD(BPF_DW, 1, STATE, IN_STATE(lost)),                                               \
        BPF_STORE(BPF_DW, STACK, IN_FRAME(is_entry), 1),                                          \
        BPF_LOAD(BPF_DW, 2, STATE, IN_STATE(marked_lost)), BPF_BY_REGISTER(BPF_SUB, 1, 2),        \
        BPF_JUMP_IF(BPF_JEQ, 1, 0, NEXT), TO_RING(is_entry, sizeof(struct fed_loss)),             \
        BPF_JUMP_IF(BPF_JNE, 0, 0, LOSE), BPF_LOAD(BPF_DW, 1, STACK, IN_FRAME(is_entry)),         \
        BPF_STORE(BPF_DW, STATE, IN_STATE(marked_lost), 1), BPF_LABEL(NEXT), TO_RING(time, size), \
        BPF_JUMP_IF(BPF_JEQ, 0, 0, NEXT), BPF_LABEL(LOSE), BPF_BY_NUMBER(BPF_MOV, 1, 1),          \
        BPF_ADD_ATOMICALLY(BPF_DW, STATE, IN_STATE(lost), 1), BPF_LABEL(NEXT)

#define TELL_WATCHER(entry, size)                                                                \
    BPF_BY_NUMBER(BPF_MOV, 1, entry), BPF_STORE(BPF_DW, STACK, IN_FRAME(is_entry), 1),           \
        BPF_BY_REGISTER(BPF_MOV, 1, CONTEXT), BPF_MAP(2, FEED_OUTPUTS),                          \
        {BPF_ALU | BPF_MOV | BPF_K, 3, 0, 0, -1} /* BPF_F_CURRENT_CPU */, POINT_AT(4, is_entry), \
        BPF_BY_NUMBER(BPF_MOV, 5, size), BPF_HELPER(perf_event_output)

static int load_enter(const int *maps)
{
    const int32_t size = FED_ARGUMENTS * (int32_t)arch_running_kernel()->word_size;
    const struct bpf_insn code[] = {
        BEGIN_CALL,
        BPF_JUMP_IF(BPF_JLT, VALUE, CALL_SLOTS, NEXT),
        BPF_BY_NUMBER(BPF_MOV, VALUE, CALL_SLOTS - 1),
        BPF_LABEL(NEXT),
        BPF_BY_NUMBER(BPF_LSH, VALUE, 1),
        BPF_BY_REGISTER(BPF_ADD, VALUE, STATE),
        BPF_LOAD(BPF_H, VALUE, VALUE, IN_STATE(calls)),
        BPF_STORE(BPF_H, SLOT, IN_STATE(entered), VALUE),
        BPF_JUMP_IF(BPF_JEQ, VALUE, 0, DONE),
        POINT_AT(1, arguments),
        BPF_BY_NUMBER(BPF_MOV, 2, size),
        BPF_LOAD(BPF_DW, 3, CONTEXT, 0),
        BPF_HELPER(probe_read_kernel),
        SEND((int32_t)sizeof(struct fed_call) + size),
        BPF_BY_NUMBER(BPF_AND, VALUE, IS_ENTRY_WATCHED),
        BPF_JUMP_IF(BPF_JEQ, VALUE, 0, DONE),
        TELL_WATCHER(1, (int32_t)offsetof(struct frame, arguments) + size),
        BPF_LABEL(DONE),
        BPF_RETURN(0),
    };

    return bpf_program_load(BPF_PROG_TYPE_RAW_TRACEPOINT, code, COUNT_OF(code), maps);
}

static const struct bpf_insn on_exit_code[] = {
    BEGIN_CALL,
    SEND(sizeof(struct fed_call)),
    BPF_STORE(BPF_DW, STACK, IN_FRAME(arguments), VALUE),
    BPF_LOAD(BPF_H, 1, SLOT, IN_STATE(entered)),
    BPF_BY_NUMBER(BPF_AND, 1, CALL_SLOTS - 1),
    BPF_STORE(BPF_DW, STACK, IN_FRAME(number), 1),
    BPF_JUMP_IF(BPF_JNE, 1, 0, WATCH),
    BPF_LOAD(BPF_W, 1, STATE, IN_STATE(exit_count)),
    BPF_BY_NUMBER(BPF_ADD, 1, 1),
    BPF_STORE(BPF_W, STATE, IN_STATE(exit_count), 1),
    BPF_LOAD(BPF_W, 2, STATE, IN_STATE(batch_mask)),
    BPF_BY_REGISTER(BPF_AND, 1, 2),
    BPF_JUMP_IF(BPF_JNE, 1, 0, DONE),
    BPF_LABEL(WATCH),
    TELL_WATCHER(0, offsetof(struct frame, arguments[1])),
    BPF_LABEL(DONE),
    BPF_RETURN(0),
};

/* Copies the parent's `followed` bit to the child. Returning 1 lets other tracers see the fork. */
static int load_fork(const int *maps, int16_t child_offset)
{
    const struct bpf_insn code[] = {
        BEGIN,
        BPF_BY_REGISTER(BPF_MOV, VALUE, 2),
        BPF_LOAD(BPF_W, 0, CONTEXT, child_offset),
        FIND_BIT,
        BPF_BY_REGISTER(BPF_SUB, VALUE, 2),
        BPF_BY_REGISTER(BPF_LSH, VALUE, 0),
        BPF_ADD_ATOMICALLY(BPF_W, 1, IN_STATE(followed), VALUE),
        BPF_RETURN(1),
    };

    return bpf_program_load(BPF_PROG_TYPE_TRACEPOINT, code, COUNT_OF(code), maps);
}

static bool keep(struct syscall_feed *feed, int descriptor)
{
    return descriptor >= 0 && vec_push(&feed->owned, descriptor);
}

static bool add(struct syscall_feed *feed, enum feed_descriptor which, int descriptor)
{
    return keep(feed, feed->descriptors[which] = descriptor);
}

static bool follow_forks(struct syscall_feed *feed)
{
    AUTO_FREE_WITH(event_list_free) struct event_list list = {.topology = &(struct topology){0}};

    if (event_list_parse(&list, FORK_TRACEPOINT, &(struct error){0}) != 0)
        return false;

    int program =
        load_fork(feed->descriptors, (int16_t)syscall_event_offset(list.events.items, "child_pid"));

    if (!keep(feed, program))
        return false;

    /* The program runs on every CPU, whichever one the event has. */
    int event = perf_event_open_quietly(&list.events.items->encodings.items->attr,
                                        (struct perf_place){-1, sched_getcpu(), false}, -1);

    return keep(feed, event) && ioctl(event, PERF_EVENT_IOC_SET_BPF, program) == 0;
}

static bool map_state(struct syscall_feed *feed)
{
    void *state = mmap(NULL, sizeof(*feed->state), PROT_READ | PROT_WRITE, MAP_SHARED,
                       feed->descriptors[FEED_STATE], 0);

    return (feed->state = state == MAP_FAILED ? NULL : state);
}

bool syscall_feed_open(struct syscall_feed *feed, size_t ring_size)
{
    const struct arch_ops *kernel = arch_running_kernel();
    const int *maps = feed->descriptors;
    struct stat namespace = {.st_ino = FIRST_PID_NAMESPACE};
    struct rlimit locked;

    stat("/proc/self/ns/pid", &namespace);

    /* Before Linux 5.11, maps count as locked memory. The command must get the limit as it was. */
    getrlimit(RLIMIT_MEMLOCK, &locked);
    setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY});

    bool is_open =
        kernel->uses_bpf && kernel->word_size == sizeof(size_t) &&
        namespace.st_ino == FIRST_PID_NAMESPACE &&
        add(feed, FEED_RING, bpf_map_create(BPF_MAP_TYPE_RINGBUF, 0, (uint32_t)ring_size, 0)) &&
        add(feed, FEED_STATE,
            bpf_map_create(BPF_MAP_TYPE_ARRAY, sizeof(*feed->state), 1, BPF_F_MMAPABLE)) &&
        add(feed, FEED_OUTPUTS,
            bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, sizeof(int), CPU_LIST_LIMIT, 0)) &&
        add(feed, FEED_ENTER, load_enter(maps)) &&
        add(feed, FEED_EXIT,
            bpf_program_load(BPF_PROG_TYPE_RAW_TRACEPOINT, on_exit_code, COUNT_OF(on_exit_code),
                             maps)) &&
        bpf_ring_map(&feed->ring, maps[FEED_RING], ring_size) && map_state(feed) &&
        follow_forks(feed);

    setrlimit(RLIMIT_MEMLOCK, &locked);
    if (is_open)
        feed->state->batch_mask = (uint32_t)MIN(ring_size / 8 / BYTES_PER_CALL, LARGEST_BATCH) - 1;
    else
        syscall_feed_close(feed);
    return is_open;
}

int syscall_feed_add_events(struct event_list *events, struct syscall_fields *fields,
                            struct error *err)
{
    int status = event_list_parse(events, IDLE_EVENT, err);

    *fields = (struct syscall_fields){.kernel = arch_running_kernel(),
                                      .enter_type = 1,
                                      .number = offsetof(struct frame, number),
                                      .arguments = offsetof(struct frame, arguments),
                                      .result = offsetof(struct frame, arguments),
                                      .has_path_probes =
                                          !status && syscall_events_add_path_probes(events)};
    return status;
}

void syscall_feed_aim(struct syscall_feed *feed, const struct target *target,
                      const struct syscall_choice *choice, const struct syscall_fields *fields)
{
    struct feed_state *state = feed->state;

    for (uint32_t i = 0; i < CALL_SLOTS; i++) {
        if (i == CALL_SLOTS - 1 || !choice->names.count ||
            syscall_event_needs(EVENT_ENTER, i, choice, fields))
            state->calls[i] = IS_WANTED;
        if (syscall_event_needs(EVENT_WATCHED_ENTER, i, choice, fields))
            state->calls[i] |= IS_ENTRY_WATCHED;
        if (syscall_event_needs(EVENT_WATCHED_EXIT, i, choice, fields))
            state->calls[i] |= (uint16_t)i;
    }

    /* With all processes, perch's own bit is the only one that is clear. */
    if (!target->threads.count) {
        memset(state->followed, UINT8_MAX, sizeof(state->followed));
        __atomic_fetch_and(&state->followed[getpid() / 32], ~(1U << getpid() % 32),
                           __ATOMIC_RELAXED);
    }
    vec_each (thread, &target->threads)
        __atomic_fetch_or(&state->followed[thread->pid / 32], 1U << thread->pid % 32,
                          __ATOMIC_RELAXED);
}

int syscall_feed_start(struct syscall_feed *feed, const struct ring_set *watchers,
                       struct perf_event_attr attr, struct error *err)
{
    const int *descriptors = feed->descriptors;

    /* A CPU that is offline now gets no watcher, and so fewer names. */
    vec_each (watcher, &watchers->rings) {
        int output =
            perf_event_open_quietly(&attr, (struct perf_place){-1, watcher->cpu, false}, -1);

        if (keep(feed, output) && ioctl(output, PERF_EVENT_IOC_SET_OUTPUT, watcher->fd) == 0)
            bpf_map_set(descriptors[FEED_OUTPUTS], (uint32_t)watcher->cpu, (uint32_t)output);
    }
    return keep(feed, bpf_attach_raw_tracepoint(descriptors[FEED_EXIT], "sys_exit")) &&
                   keep(feed, bpf_attach_raw_tracepoint(descriptors[FEED_ENTER], "sys_enter"))
               ? 0
               : error_os(err, errno, "attach to the tracepoints of system calls");
}

uint64_t syscall_feed_losses(const struct syscall_feed *feed)
{
    return *(const volatile uint64_t *)&feed->state->lost;
}

void syscall_feed_close(struct syscall_feed *feed)
{
    bpf_ring_unmap(&feed->ring);
    if (feed->state)
        munmap(feed->state, sizeof(*feed->state));
    feed->state = NULL;
    vec_each (descriptor, &feed->owned)
        close(*descriptor);
    vec_free(&feed->owned);
}
