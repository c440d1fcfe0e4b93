/* Which threads exist and what they have mapped, as of the last record applied. */
#pragma once

#include "capture/address_space.h"
#include "capture/format/record.h"

struct thread {
    int32_t pid; /* -1 while unknown */
    int32_t tid;
    char comm[64];               /* not clean text; ":TID" while unknown */
    struct address_space *space; /* never NULL; an exec replaces it */
    bool has_exited;
    uint32_t last_task; /* profile_task's cache, which it checks before use */
};

/*
 * The architecture of the thread's program. If the process has mappings and all lie below 4 GiB, it
 * is `kernel->compat`, unless that is NULL. Otherwise it is `kernel`.
 */
static inline const struct arch_ops *thread_arch(const struct thread *thread,
                                                 const struct arch_ops *kernel)
{
    const struct address_space *space = thread->space;
    bool is_narrow = space->mappings.count && address_space_end(space) <= 1ULL << 32;

    return is_narrow && kernel->compat ? kernel->compat : kernel;
}

enum {
    MACHINE_EXITED_KEPT = 512
};

/* Most frames lie in the same mapping as the one before. */
struct last_located {
    const struct mapping *mapping; /* valid only in the address space that has this generation */
    uint64_t generation;
};

/*
 * Set `modules` and zero the rest. It must not move after that. Exited threads are freed, so memory
 * use follows the live ones.
 */
struct machine {
    struct module_table *modules;
    struct map threads; /* by tid */
    struct address_space kernel;
    struct module *unknown;
    uint64_t generations; /* counts the changes to all address spaces */
    size_t mapping_room;  /* memory used by all address spaces, counted in mappings */
    struct last_located located;

    /*
     * The tids of the threads that exited last. These threads are not freed yet, because a thread's
     * last samples can come after its exit record.
     */
    int32_t exited[MACHINE_EXITED_KEPT];
    size_t exit_count;
};

/* Applies MMAP, MMAP2, KSYMBOL, COMM, FORK and EXIT records only. Fails past a LIMIT_*. */
int machine_apply(struct machine *machine, const struct record *record, struct error *err);

/* Finds or adds the module that an MMAP or MMAP2 record names. Maps nothing. */
struct module *machine_module_of(struct machine *machine, const struct record *record);

/* Finds or adds the thread. `pid` is -1 if unknown. Good until the next record is applied. */
struct thread *machine_thread(struct machine *machine, int32_t pid, int32_t tid) NEVER_NULL;

/*
 * Gives `space` the mappings of `model`, unless it has some already. The machine that owns `model`
 * must outlive this one.
 */
void machine_copy_space(struct machine *machine, struct address_space *space,
                        const struct address_space *model);

struct location {
    struct module *module; /* never NULL: MODULE_UNKNOWN where nothing is mapped */
    uint64_t offset;       /* as capture/module.h defines it */
};

/* `address` is a runtime address. `thread` is not used if `in_kernel`. */
struct location machine_locate(struct machine *machine, const struct thread *thread,
                               uint64_t address, bool in_kernel);

void machine_free(struct machine *machine);
