/*
 * The layout that perch and the agent agree on. It is the same for 32-bit and 64-bit programs.
 *
 * The agent's memory is its code, then a struct agent_state. perch does not map it, but reads the
 * ring of events through /proc/PID/mem. For anything else a thread sends itself AGENT_SIGNAL, which
 * stops it while perch, its tracer, answers a struct agent_request. If perch has gone, nobody
 * answers, and the agent switches itself off. A call stack goes by a 64-bit key.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define AGENT_REQUEST_MAGIC 0x68637270 /* tgkill's fourth argument; the fifth is the request */
#define AGENT_HASH_FACTOR 0x9e3779b97f4a7c15ULL

enum {
    AGENT_SIGNAL = 23, /* SIGURG, which is ignored by default */
    AGENT_CODE_SIZE = 64 * 1024,
    AGENT_RING_SIZE = 32 * 1024, /* events */
    AGENT_RULE_SLOTS = 32 * 1024,
    AGENT_TRAIL_SLOTS = 2 * 1024,
    AGENT_TRAIL_LENGTH = 59,
    AGENT_STACK_SLOTS = 64 * 1024,
    AGENT_THREAD_SLOTS = 8 * 1024,
    AGENT_SAMPLE_BUCKETS = 16 * 1024,
    AGENT_BUCKET_SIZE = 4,
    AGENT_DEPTH_LIMIT = 1024, /* frames */
    AGENT_ANSWER_RULES = 24,
    AGENT_NO_ARGUMENT = 0xff, /* the `count_argument` of an allocator without one */
};

/* With --sample, these functions have handlers that do not save the registers. */
enum agent_shortcut {
    SHORTCUT_NONE,
    SHORTCUT_MALLOC,
    SHORTCUT_REALLOC,
    SHORTCUT_FREE,
    SHORTCUT_COUNT
};

/* The start of the agent's code: the offsets of its entry points. */
struct agent_header {
    uint32_t thunk; /* saves the registers, and calls agent_intercept */
    uint32_t shortcuts[SHORTCUT_COUNT];
    uint32_t count_thunk, time_thunk; /* the same for calls_count and calls_time */
};

enum agent_hook_kind {
    HOOK_ALLOCATE,
    HOOK_ALLOCATE_THROUGH_POINTER, /* posix_memalign */
    HOOK_NEW,                      /* it may throw, so the agent calls its nothrow form */
    HOOK_RESIZE,
    HOOK_FREE,
    HOOK_MAP,
    HOOK_UNMAP,
    HOOK_REMAP,
    HOOK_MEASURE,  /* malloc_usable_size */
    HOOK_OPERATOR, /* new or delete, which goes on to malloc or free */
    HOOK_RANGES,   /* memcpy, write and the like */
    HOOK_LOCK,

    /* The agent only tells perch of these calls, before they run. */
    HOOK_ADVISE,  /* madvise, if it discards the caller's stack */
    HOOK_PRCTL,   /* if it installs a seccomp filter */
    HOOK_SYSCALL, /* syscall(), if it calls seccomp */
    HOOK_LOADER,  /* _dl_debug_state, as modules come and go */
    HOOK_EXEC,
    HOOK_EXIT,
};

/* One hooked function. perch keeps it at the start of the function's stub. */
struct agent_hook {
    uint64_t original; /* the address of code that runs the function as if it had no hook */
    uint64_t callee;   /* what the agent calls: `original`, or the nothrow form of HOOK_NEW */
    uint8_t kind;
    uint8_t allocator; /* 0 for malloc and its family; else the number of an --allocator */
    uint8_t size_argument, count_argument, pointer_argument; /* indexes, from 0 */
    uint8_t alignment_argument;                              /* from 1; or 0 */
    uint8_t operation; /* see memory_protocol.h and lock_protocol.h */
    uint8_t unused;
};

/* Whether the function is passed an existing block of malloc's family, as free is. */
static inline bool agent_hook_takes_block(const struct agent_hook *hook)
{
    return !hook->allocator &&
           (hook->kind == HOOK_RESIZE || hook->kind == HOOK_FREE || hook->kind == HOOK_MEASURE);
}

enum agent_event_type {
    EVENT_ALLOCATE,
    EVENT_FREE,
    EVENT_RESIZE, /* realloc frees the old block, unless EVENT_RESIZE_FAILED follows */
    EVENT_RESIZE_FAILED,
    EVENT_MAP, /* anonymous memory; `stack` is 0 if an allocator mapped it */
    EVENT_UNMAP,
    EVENT_REMAP,    /* the range that mremap gave up; EVENT_REMAPPED follows */
    EVENT_REMAPPED, /* the range that it became */
    EVENT_FRAMES,   /* `address`, `size` and `stack` are return addresses, the innermost first */
    EVENT_STACK,    /* `stack` is the key of the `size` frames just sent, or 0 to drop them */
    EVENT_LOCK,     /* see lock_protocol.h */
};

struct agent_event {
    uint64_t address;
    uint64_t size;
    uint64_t stack;
    uint8_t type;
    uint8_t allocator;
    uint16_t thread;   /* its slot */
    uint32_t checksum; /* perch may read an event that is half written */
};

static inline uint32_t agent_event_checksum(const struct agent_event *event, uint32_t sequence)
{
    uint64_t mixed = (event->address + (event->size << 24 | event->size >> 40)) ^ event->stack ^
                     (uint64_t)(event->type | event->allocator << 8) << 48 ^ event->thread;

    return (uint32_t)((mixed ^ mixed >> 32) * AGENT_HASH_FACTOR >> 32) + sequence + 1;
}

enum agent_step {
    STEP_UNKNOWN,   /* there is no rule yet */
    STEP_UP,        /* the CFA is base + `cfa` */
    STEP_UP_LOADED, /* the CFA is the word in memory at base + `cfa` */
    STEP_STOP,      /* the stack ends here */
    STEP_ASK,       /* only perch can unwind this frame */
};

/* An unwind rule, reduced to what most frames need. Distances are in words. */
union agent_rule {
    struct {
        uint8_t step;
        uint8_t base; /* 0: the stack pointer; 1: FRAME_POINTER; 2: OTHER_BASE */
        int16_t cfa;
        int16_t return_address; /* from the CFA */

        /*
         * Where the frame saved FRAME_POINTER and OTHER_BASE, as distances from the return
         * address's slot. 0 means that the register is unchanged.
         */
        int8_t saved[2];
    };
    uint64_t bits;
};

struct agent_rule_entry {
    /*
     * A return address. In `state.rules` it is XORed with the rule and a salt, so that a
     * half-written or outdated entry matches nothing.
     */
    uint64_t address;

    union agent_rule rule;
};

/*
 * Remembers where an earlier walk found its outer return addresses, so that the same stack can be
 * recognised without rules. `places` are in words from the stack pointer of an inner frame.
 */
struct agent_trail {
    uint64_t hash; /* of that whole stack */
    uint16_t count;
    uint16_t places[AGENT_TRAIL_LENGTH];
};

enum agent_request_kind {
    REQUEST_ROOM,   /* in the ring; also a test of whether perch is there */
    REQUEST_STACK,  /* perch unwinds, and answers with a key, the stack's bounds and rules */
    REQUEST_NOTICE, /* of a call of `hook` */
    REQUEST_CHECK,  /* with a `report`; or, for `check threads`, as lock_protocol.h says */
};

struct agent_request {
    uint32_t kind;
    union {
        uint32_t depth; /* REQUEST_STACK: the first frame that needs a rule, from 0 */
        uint32_t slot;
    };
    uint64_t registers; /* the address of the caller's registers, by their DWARF numbers */
    union {
        uint64_t hook;   /* the address of a struct agent_hook */
        uint64_t report; /* the address of a struct memory_report or call_report */
        uint64_t thread_pointer;
    };

    struct agent_answer {
        uint32_t is_given;
        uint32_t tail; /* of the ring */
        uint32_t has_unloaded_code;
        uint32_t rule_count;
        union {
            uint64_t stack, tid;
        };
        uint64_t stack_low, stack_high;
        struct agent_rule_entry rules[AGENT_ANSWER_RULES];
    } answer;
};

struct agent_thread {
    uint64_t owner; /* its thread pointer */
    uint64_t stack_low, stack_high;
    union {
        struct {
            int64_t countdown; /* bytes to its next sample */
            uint64_t random;
        };
        struct {
            /* Set with `mark`. They can share this room, since a check never samples. */
            uint64_t marked_stack_pointer, marked_return;
        };
    };
    uint32_t epoch;      /* in which `tid` and the sampler were last reset */
    uint32_t busy_epoch; /* the current epoch while the thread is inside an allocator */
    uint32_t lock_epoch; /* the current epoch while it is inside a locking function */
    uint32_t tid;        /* set at its first lock call; perch clears it when the thread ends */
    uint64_t mark;       /* from mark_call: a value << 2, and an enum block_family */
} __attribute__((aligned(64))); /* threads do not share a cache line */

enum agent_check {
    CHECK_MEMORY = 1,
    CHECK_THREADS,
    CHECK_TIMES, /* `calls --time` */
};

/* perch writes these. The agent itself advances `tail`, and may clear `epoch`. */
struct agent_settings {
    uint32_t epoch; /* 0 if the agent is off; new for each attachment and each fork */
    uint32_t tail;  /* the number of the first event that perch had not read at its last answer */
    uint64_t sample_interval; /* mean bytes between samples; 0 for every allocation */
    uint64_t signature_mask;  /* the pointer authentication bits of a return address */
    uint64_t seed;
    uint64_t check;       /* an enum agent_check, or 0 */
    uint64_t call_memory; /* the address of a struct call_memory, while calls are recorded */
    uint64_t clock;       /* the vDSO's clock_gettime, or 0 */
    struct {
        uint64_t original, to_thunk; /* code addresses: past the hook, and into the full hook */
    } shortcuts[SHORTCUT_COUNT];
};

struct agent_state {
    struct agent_settings settings;
    uint32_t head;       /* the number of the next event to be reserved */
    uint32_t untracked;  /* calls by threads that got no slot */
    uint32_t generation; /* grows when code is unloaded, which voids `rules` and `known_stacks` */
    uint16_t has_thread_pointer, has_taken_lock;
    uint64_t checker;        /* the address of a struct memory_checker, once there is one */
    uint64_t kept_memory[2]; /* for agent_map_kept: an address and a size */

    struct agent_event ring[AGENT_RING_SIZE];
    struct agent_rule_entry rules[AGENT_RULE_SLOTS];
    struct agent_trail trails[AGENT_TRAIL_SLOTS];
    uint64_t known_stacks[AGENT_STACK_SLOTS]; /* keys whose frames have been sent */
    struct agent_thread threads[AGENT_THREAD_SLOTS];
    uint8_t sample_counts[AGENT_SAMPLE_BUCKETS];
    uint64_t samples[AGENT_SAMPLE_BUCKETS][AGENT_BUCKET_SIZE]; /* addresses of sampled blocks */
};
