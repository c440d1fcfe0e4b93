/*
 * A module is something that holds code: a file, the kernel, a vDSO. A place in it is an "offset":
 * the file offset for files and the vDSO, the distance from the load address for a kernel module,
 * and the runtime address for the kernel and all other kinds.
 */
#pragma once

#include "base/buffer.h"
#include "base/intern.h"

struct build_id {
    uint8_t size;      /* 0 if there is none */
    uint8_t bytes[20]; /* the first 20 of a longer one; zeros after `size` */
};

struct build_id_text {
    char text[41];
};

struct build_id build_id_from(const void *bytes, size_t size);
struct build_id_text build_id_format(const struct build_id *id);

/* Ignores trailing zeros, with which older recorders pad a short id. */
bool build_id_equal(const struct build_id *left, const struct build_id *right);

#define KERNEL_PATH "[kernel.kallsyms]"

/* Captures store these numbers. */
enum module_kind {
    MODULE_UNKNOWN, /* addresses that nothing maps */
    MODULE_FILE,
    MODULE_KERNEL,
    MODULE_KERNEL_MODULE,
    MODULE_VDSO,
    MODULE_JIT,     /* a process's anonymous code; its path is /tmp/perf-PID.map */
    MODULE_SPECIAL, /* [vectors], [sigpage] and the like */
};

static inline bool module_kind_is_kernel(enum module_kind kind)
{
    return kind == MODULE_KERNEL || kind == MODULE_KERNEL_MODULE;
}

/* A symbol stored in the capture, so a reader needs no binary. Look-ups return this type too. */
struct carried_symbol {
    uint64_t start; /* a module offset, plus `symbol_bias` while in `module.symbols` */
    uint64_t size;
    const char *name; /* as the symbol table has it: mangled, and not clean text */
};

struct module {
    uint32_t id; /* the index in `module_table.modules` */
    enum module_kind kind;
    const char *path; /* as the board had it; not clean text */
    const char *name; /* clean and short, as perf shows it: libc.so.6, [kernel.kallsyms], [ext4] */
    struct build_id build_id;
    uint64_t file_id;   /* tells apart files of one path that have no build-id; 0 for the others */
    uint64_t code_hash; /* identifies the code of a file without a build-id; 0 if unknown */

    /* The kernel's KASLR shift follows from a symbol, such as _text, and its runtime address. */
    const char *anchor_symbol;
    uint64_t anchor_address;

    bool is_mapped_as_code; /* in a process; some recorders list data files too */
    uint64_t load_address;  /* for a kernel module */
    struct buffer image;    /* the whole ELF file, if the capture carries it */
    bool is_go;             /* Go's linker made the file */
    const char *jitdump;    /* for MODULE_JIT: the path of the process's jit-PID.dump, or NULL */

    VEC(struct carried_symbol) symbols;
    size_t sorted_symbols;    /* how many at the start of `symbols` are in order */
    uint64_t symbol_bias;     /* a stored symbol's start minus its module offset */
    bool bias_awaits_mapping; /* the first code mapping will subtract its offset from the bias */
};

/* What module_table_list_build_id knows about one path. */
struct listed_path {
    struct build_id build_id;
    struct module *module; /* the path's module that was added without a build-id, or NULL */
};

/* A zeroed table is empty. Modules never move. */
struct module_table {
    VEC(struct module *) modules; /* by id */
    bool ignores_file_ids;        /* set for another recorder's capture: a path is one file */
    bool defers_jit; /* machine_locate, not machine_apply, adds a process's JIT module */

    struct intern identities;
    struct intern paths;
    VEC(struct listed_path) listed; /* by id in `paths` */
    struct buffer key;
    struct arena arena;
};

/*
 * Finds or adds a module by its kind, path and build-id. `build_id` may be NULL or empty: `file_id`
 * then tells files apart, and if that is 0 too, a new module gets the build-id that is listed for
 * its path. There is only one MODULE_KERNEL.
 */
struct module *module_table_get(struct module_table *table, enum module_kind kind, const char *path,
                                const struct build_id *build_id, uint64_t file_id) NEVER_NULL;

/* Lists a path's build-id, for recorders that store build-ids apart from the mappings. */
void module_table_list_build_id(struct module_table *table, const char *path,
                                const struct build_id *build_id);

void module_table_free(struct module_table *table);

/* The kind of module that a mapping's path stands for. */
enum module_kind module_kind_of(const char *path, bool in_kernel);

/* Whether a mapping is of a file that serves as memory: a memfd, shared memory, a deleted file. */
bool module_path_is_memory(const char *path);

/* Whether the module is a file and, going by its name, not a shared library. */
bool module_is_program(const struct module *module);

/* Copies `name`. Sets `is_go` if the name is one of Go's runtime. */
void module_add_symbol(struct module_table *table, struct module *module, uint64_t start,
                       uint64_t size, const char *name);

/*
 * Sets *symbol to the carried symbol that covers `offset`, or returns false. The result's `start`
 * is a module offset, without `symbol_bias`. The call may reorder `module->symbols`.
 */
bool module_find_symbol(struct module *module, uint64_t offset, struct carried_symbol *symbol);
