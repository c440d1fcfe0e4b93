/*
 * The processes of a recording that uses the agent. agent_tracing.c follows them through forks and
 * execs, agent_modules.c follows their modules, and agent_recorder.c attaches and leaves. What is
 * measured is up to a struct agent_client.
 */
#pragma once

#include "record/agent/agent_stacks.h"
#include "record/agent/agent_writer.h"
#include "record/agent/hooks.h"
#include "record/agent/loader_list.h"
#include "record/agent/sandbox.h"
#include "record/loop.h"

/* An executable mapping of a file. */
struct loaded_code {
    uint64_t start, end;
    uint64_t bias; /* an address minus its file offset */
    const struct module *module;
};

typedef VEC(struct loaded_code) loaded_code_vec;

/* See patches.h. */
struct patch_area {
    uint64_t address, hash;
    uint64_t code; /* the start of the code that jumps here now; or 0 */
};

/* Embed it as the first member of the client's own struct. */
struct agent_process {
    struct agent_recorder *recorder;
    struct traced_process *traced;
    int live_tid; /* for /proc, which shows no memory for a leader that has ended */
    struct agent agent;
    struct hooks hooks;
    VEC(struct patch_area) patches;
    loaded_code_vec code; /* the highest first */
    struct loader_list loader;
    bool is_attached;  /* by -p; false for its forks, and after an exec */
    bool is_measured;  /* the client sets it once it has hooked something */
    bool is_sandboxed; /* the agent is off for good, since a seccomp filter forbids its calls */
};

/* One module of a stopped process. */
struct module_to_hook {
    struct hooks *hooks;
    struct agent *agent;
    int tid;
    const struct mapping *mapping;
    const struct elf_image *binary;
    bool is_program, is_static_program;
    uint64_t bias; /* an address minus its ELF address */
};

/*
 * What `heap` or `calls` does with a process. During each function but `flush` and `destroy`, at
 * least one of its threads is stopped. If the function is given a thread, that one is. Functions
 * are required unless their comments say otherwise.
 */
struct agent_client {
    const char *subject; /* as in "cannot record the heap of" */
    const char *figures; /* as in "its blocks are left out" */
    size_t process_size; /* of the struct that starts with struct agent_process */

    /* The agent is loaded. `parent` is NULL, or for a fork the process whose hooks it inherits. */
    int (*create)(struct agent_process *process, const struct agent_process *parent,
                  struct error *err);
    int (*module_loaded)(struct agent_process *process, const struct module_to_hook *module,
                         struct error *err);
    void (*before_unloading)(struct agent_process *process); /* may be NULL */
    void (*module_unloaded)(struct agent_process *process, const struct loaded_code *code);

    /* The first modules' hooks are prepared, and the agent is about to be switched on. */
    int (*begin)(struct agent_process *process, const struct agent_process *parent,
                 struct error *err);

    /* Writes what has been measured so far. */
    void (*flush)(struct agent_process *process);

    /*
     * Handles a request of the agent, and fills its answer. For a REQUEST_NOTICE, `notice` is the
     * HOOK_ kind of the function that is being called. Otherwise it is -1.
     */
    void (*take_request)(struct agent_process *process, struct traced_thread *thread,
                         struct pending_request *pending, int notice);

    /*
     * Called for each signal that is not a request of the agent. Return true to suppress the
     * signal, or false to let the thread have it. May be NULL.
     */
    bool (*takes_signal)(struct agent_process *process, struct traced_thread *thread, int signal);

    /* At each system call stop. Needed only by a client that sets a thread's `stops_at_calls`. */
    void (*takes_call)(struct agent_process *process);

    void (*thread_ends)(struct agent_process *process, struct traced_thread *thread,
                        int wait_status);

    /* Whether perch could leave the frozen process now. May be NULL. */
    bool (*may_leave)(struct agent_process *process);

    /* perch is about to detach. `idle` is a frozen thread that may make system calls, or NULL. */
    void (*leaves)(struct agent_process *process, const struct traced_thread *idle);

    /* Frees all but the struct itself. After a failed start, `create` may not have been called. */
    void (*destroy)(struct agent_process *process, bool by_exec);
};

/* Set `client`, `settings` and `writer.remark_key`, and zero the rest. */
struct agent_recorder {
    const struct agent_client *client;
    struct agent_settings settings; /* with which each agent starts */

    struct agent_writer writer;
    struct agent_stacks stacks;
    struct tracer tracer;
    struct child *child;
    bool records_command;                   /* every process descends from `child` */
    VEC(struct agent_process *) processes;  /* those that have an agent */
    enum sandbox_verdict installed_filters; /* the worst of those that perch saw installed */

    /* Only the command sets and reads these. */
    uint64_t start_ns;
    bool has_begun;

    int refusal; /* -errno, if the command or a process of -p cannot be hooked */
    struct error refusal_error;
};

static inline struct thread *agent_process_leader(const struct agent_process *process)
{
    return machine_thread(&process->recorder->writer.source->machine, process->traced->pid,
                          process->traced->pid);
}

/* agent_tracing.c. The context is the struct agent_recorder. */
extern const struct tracer_client agent_tracer_client;

/* Loads the agent and prepares the hooks. Freeze every thread first, and call hooks_apply next. */
int agent_process_attach(struct agent_recorder *recorder, struct traced_process *traced,
                         struct error *err);

/*
 * agent_modules.c. Prepares hooks in new modules, through a stopped thread, and forgets unmapped
 * ones. `highest` is a result of loader_list_read other than 0. Returns 1 if any module was
 * unmapped, else 0, or -errno. Call hooks_apply next.
 */
int agent_modules_update(struct agent_process *process, int tid, uint64_t highest,
                         struct error *err);

/* NULL if the module is NULL, or its file cannot be read. */
const struct elf_image *agent_module_binary(const struct agent_process *process,
                                            struct module *module);

/*
 * Describes the function of `size` bytes at `address`, which is an ELF address with its mode bits.
 * Returns a zeroed struct if the function is outside the module's mapping.
 */
struct patch_site module_patch_site(const struct module_to_hook *module, uint64_t address,
                                    uint64_t size);

bool module_is_glibc_loader(const struct module *module);
