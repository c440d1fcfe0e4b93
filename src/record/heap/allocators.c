#include "record/heap/allocators.h"

#include <strings.h>

#include "agent/lock_protocol.h"
#include "agent/memory_protocol.h"
#include "base/number.h"
#include "base/text.h"
#include "record/heap/ledger.h"
#include "symbols/elf/elf_symbols.h"

#define NONE AGENT_NO_ARGUMENT
#define HOOK(name, size, count, pointer)                                         \
    {                                                                            \
        .kind = HOOK_##name, .size_argument = (size), .count_argument = (count), \
        .pointer_argument = (pointer)                                            \
    }
#define ALLOCATES(name, size)                       \
    {                                               \
        name, .hook = HOOK(ALLOCATE, size, NONE, 0) \
    }

/* The alignment comes just before the size. */
#define ALIGNS(name, how, size)          \
    {                                    \
        name, .hook = {                  \
            .kind = HOOK_##how,          \
            .size_argument = (size),     \
            .count_argument = NONE,      \
            .alignment_argument = (size) \
        }                                \
    }
#define ALLOCATES_ODDLY(name, style)                                                         \
    {                                                                                        \
        name, .hook = {.kind = HOOK_ALLOCATE, .count_argument = NONE, .operation = (style) } \
    }
#define DOES(name, kind)                     \
    {                                        \
        name, .hook = HOOK(kind, 0, NONE, 0) \
    }

/* size_t is an unsigned long, or in a 32-bit program an unsigned int. */
#define NEW(start, end)                                                                     \
    {start end, .hook = HOOK(NEW, 0, NONE, 0), .nothrow_name = start end "RKSt9nothrow_t"}, \
        ALLOCATES(start end "RKSt9nothrow_t", 0)
#define OPERATORS(new, delete, size)                                              \
    NEW(new size, ""), NEW(new size, "St11align_val_t"), DOES(delete size, FREE), \
        DOES(delete size "St11align_val_t", FREE)
#define ALL_OPERATORS(new, delete)                                                 \
    OPERATORS(new, delete, "m"), OPERATORS(new, delete, "j"), DOES(delete, FREE),  \
        DOES(delete "RKSt9nothrow_t", FREE), DOES(delete "St11align_val_t", FREE), \
        DOES(delete "St11align_val_tRKSt9nothrow_t", FREE)

enum {
    ARGUMENT_LIMIT = 8
};

/* The shortcut of realloc calls malloc's original, so malloc comes first. */
static const struct hooked_function standard[] = {
    {"malloc", HOOK(ALLOCATE, 0, NONE, 0), .shortcut = SHORTCUT_MALLOC},
    {"realloc", HOOK(RESIZE, 1, NONE, 0), .shortcut = SHORTCUT_REALLOC},
    {"free", HOOK(FREE, 0, NONE, 0), .shortcut = SHORTCUT_FREE},
    {"calloc", .hook = HOOK(ALLOCATE, 1, 0, 0)},
    ALIGNS("posix_memalign", ALLOCATE_THROUGH_POINTER, 2),
    ALIGNS("memalign", ALLOCATE, 1),
    ALIGNS("aligned_alloc", ALLOCATE, 1),
    ALLOCATES_ODDLY("valloc", STYLE_PAGE),
    ALLOCATES_ODDLY("pvalloc", STYLE_WHOLE_PAGES),
    DOES("free_sized", FREE),
    DOES("free_aligned_sized", FREE),

    /* jemalloc's own interface. */
    ALLOCATES_ODDLY("mallocx", STYLE_FLAGS),
    {"rallocx", .hook = {.kind = HOOK_RESIZE,
                         .size_argument = 1,
                         .count_argument = NONE,
                         .operation = STYLE_FLAGS}},
    DOES("dallocx", FREE),
    DOES("sdallocx", FREE),

    ALL_OPERATORS("_Znw", "_ZdlPv"),
    ALL_OPERATORS("_Zna", "_ZdaPv"),

    DOES("mmap", MAP),
    DOES("mmap64", MAP),
    DOES("munmap", UNMAP),
    DOES("mremap", REMAP),
    DOES("madvise", ADVISE),
    DOES("exit", EXIT),
};

static uint64_t hash_name(const char *name)
{
    uint64_t hash = 0;

    while (*name)
        hash = hash_mix(hash + (uint8_t)*name++);
    return hash;
}

void allocators_add(struct allocators *allocators, struct hooked_function function)
{
    map_put(&allocators->by_name_hash, hash_name(function.name))->number =
        allocators->functions.count;
    vec_push(&allocators->functions, function);
}

static int refuse(const char *description, const char *problem, struct error *err)
{
    error_usage(err, "--allocator %s: %s", description, problem);
    return error_remedy(err,
                        "Write alloc=FUNCTION,size=N,free=FUNCTION. size=N is the argument that "
                        "holds the size, from 1. "
                        "count=N multiplies it, and ptr=N is the argument that the other function "
                        "frees (default 1).");
}

static int add_own(struct allocators *allocators, const char *description, uint8_t number,
                   struct error *err)
{
    enum {
        ALLOC,
        FREE,
        SIZE,
        COUNT,
        POINTER,
        KEYS
    };
    static const char *const keys[KEYS] = {"alloc", "free", "size", "count", "ptr"};
    char *rest = arena_string(&allocators->arena, description), *values[KEYS] = {0};
    uint64_t arguments[KEYS] = {[SIZE] = 1, [COUNT] = NONE + 1, [POINTER] = 1};

    for (char *value; (value = strsep(&rest, ","));) {
        const char *name = text_trim(strsep(&value, "="));
        size_t key = 0;

        while (key < KEYS && strcasecmp(name, keys[key]) != 0)
            key++;
        if (key == KEYS || !value || values[key] || !*(values[key] = text_trim(value)))
            return refuse(description,
                          "each part is one of alloc=, free=, size=, count= and ptr=, once", err);
        if (key >= SIZE && (!number_parse_u64(values[key], &arguments[key]) ||
                            arguments[key] - 1 >= ARGUMENT_LIMIT))
            return refuse(description, "an argument's number is from 1 to 8", err);
    }
    if (!values[ALLOC] || !values[FREE])
        return refuse(description, "it needs both alloc= and free=", err);

    /* Allocators that share a function to free are one. */
    const struct map_entry *same = map_find(&allocators->by_name_hash, hash_name(values[FREE]));
    struct agent_hook hook = {
        .kind = HOOK_ALLOCATE,
        .allocator = same ? allocators->functions.items[same->number].hook.allocator : number,
        .size_argument = (uint8_t)(arguments[SIZE] - 1),
        .count_argument = (uint8_t)(arguments[COUNT] - 1),
        .pointer_argument = (uint8_t)(arguments[POINTER] - 1)};

    allocators_add(allocators,
                   (struct hooked_function){values[ALLOC], .hook = hook, .is_own = true});
    hook.kind = HOOK_FREE;
    if (!same)
        allocators_add(allocators,
                       (struct hooked_function){values[FREE], .hook = hook, .is_own = true});
    return 0;
}

int allocators_init(struct allocators *allocators, const string_vec *descriptions,
                    struct error *err)
{
    int status = 0;

    if (descriptions->count >= ALLOCATOR_LIMIT)
        return error_usage(err, "--allocator may be given %d times at most", ALLOCATOR_LIMIT - 1);
    for (size_t i = 0; i < COUNT_OF(standard); i++)
        allocators_add(allocators, standard[i]);
    for (size_t i = 0; !status && i < descriptions->count; i++)
        status = add_own(allocators, descriptions->items[i], (uint8_t)(i + 1), err);
    allocators->has_own = descriptions->count;
    return status;
}

void allocators_free(struct allocators *allocators)
{
    vec_free(&allocators->functions);
    map_free(&allocators->by_name_hash);
    arena_free(&allocators->arena);
}

static size_t index_of(const struct allocators *allocators, const char *name)
{
    const struct map_entry *entry = map_find(&allocators->by_name_hash, hash_name(name));

    return entry ? (size_t)entry->number : allocators->functions.count;
}

/* Fills `sites` by function. Returns whether the module's operator new bypasses malloc. */
static bool find_sites(const struct allocators *allocators, const struct module_to_hook *module,
                       unsigned table, struct patch_site *sites)
{
    bool has_own_operators = false;
    struct elf_symbols symbols;
    struct elf_symbol symbol;

    elf_symbols_open(module->binary, table, &symbols);
    for (size_t i = 0; i < symbols.count; i++) {
        if (!elf_symbols_get(&symbols, i, &symbol) ||
            GELF_ST_TYPE(symbol.entry.st_info) != STT_FUNC || symbol.entry.st_shndx == SHN_UNDEF ||
            elf_symbols_is_obsolete(&symbols, i))
            continue;
        has_own_operators |= !strcmp(symbol.name, "tc_malloc") || !strcmp(symbol.name, "mallocx") ||
                             !strcmp(symbol.name, "mi_malloc");

        size_t index = index_of(allocators, symbol.name);

        if (index < allocators->functions.count &&
            (GELF_ST_BIND(symbol.entry.st_info) != STB_LOCAL || index >= COUNT_OF(standard)))
            sites[index] = module_patch_site(module, symbol.address, symbol.entry.st_size);
    }
    return has_own_operators;
}

/* _Znw is new and _ZdlPv delete. _Zna and _ZdaPv are for arrays. */
static struct agent_hook operator_hook(const char *name)
{
    return (struct agent_hook){.kind = HOOK_OPERATOR,
                               .operation = name[3] == 'a' ? FAMILY_NEW_ARRAY : FAMILY_NEW};
}

int allocators_prepare(struct allocators *allocators, const struct module_to_hook *module,
                       struct error *err)
{
    const struct agent_settings *settings = &module->agent->settings;
    AUTO_FREE struct patch_site *sites =
        memory_alloc(allocators->functions.count + 1, sizeof(*sites));
    bool has_own_operators = find_sites(allocators, module, SHT_DYNSYM, sites);
    int found = 0;

    has_own_operators |= find_sites(allocators, module, SHT_SYMTAB, sites);

    bool takes_shortcuts = (settings->sample_interval || settings->checks == CHECK_MEMORY) &&
                           !settings->shortcuts[SHORTCUT_MALLOC].original && sites[0].address &&
                           sites[index_of(allocators, "free")].address;

    for (size_t i = 0; i < allocators->functions.count; i++) {
        struct hooked_function *function = &allocators->functions.items[i];
        struct agent_hook hook = function->hook;
        bool is_operator = i < COUNT_OF(standard) && text_starts_with(function->name, "_Z");

        if (function->nothrow_name)
            hook.callee = sites[index_of(allocators, function->nothrow_name)].address;
        if (is_operator && !has_own_operators)
            hook = operator_hook(function->name);
        else if (is_operator && strstr(function->name, "align") && hook.kind != HOOK_FREE)
            hook.alignment_argument = 2;
        if (!sites[i].address || (hook.kind == HOOK_OPERATOR && settings->checks != CHECK_MEMORY) ||
            (hook.kind == HOOK_NEW && !hook.callee) ||
            (function->is_called_through_plt && !module->is_static_program))
            continue;

        /* musl's memcpy is assembly without a size. */
        if (hook.kind == HOOK_RANGES && !sites[i].function_size)
            sites[i].function_size = 2 * JUMP_SIZE_LIMIT;

        const char *refusal =
            hooks_prepare(module->hooks, module->agent, module->tid, sites[i], hook,
                          takes_shortcuts ? function->shortcut : SHORTCUT_NONE);

        allocators->misses_operators |= is_operator && (refusal || has_own_operators);
        if (refusal && ((hook.kind == HOOK_LOCK && lock_hook_is_needed(hook.operation)) ||
                        hook.kind <= HOOK_FREE || hook.kind == HOOK_MEASURE))
            return error_set(err, ENOEXEC, "%s in %s cannot be hooked: %s", function->name,
                             module->mapping->module->name, refusal);
        function->is_found = true;
        found += hook.kind < HOOK_FREE;
    }
    return found;
}

bool allocators_is_wrapper(const char *raw_name)
{
    return text_starts_with(raw_name, "_Znw") || text_starts_with(raw_name, "_Zna") ||
           text_starts_with(raw_name, "_ZdlPv") || text_starts_with(raw_name, "_ZdaPv") ||
           strstr(raw_name, "__rdl_") || strstr(raw_name, "__rust_alloc") ||
           strstr(raw_name, "__rust_realloc") || strstr(raw_name, "reallocarray");
}
