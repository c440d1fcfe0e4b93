#include "record/heap/allocators.h"

#include <strings.h>

#include "agent/lock_protocol.h"
#include "agent/memory_protocol.h"
#include "base/intern.h"
#include "base/number.h"
#include "base/text.h"
#include "record/heap/ledger.h"
#include "symbols/elf/elf_symbols.h"

#define NONE AGENT_NO_ARGUMENT

/* Unless a row says otherwise, the size and the pointer are the first argument. */
#define HOOK(how, ...) .hook = {.kind = HOOK_##how, .count_argument = NONE, __VA_ARGS__}
#define DOES(name, how) \
    {                   \
        name, HOOK(how) \
    }

/* size_t is an unsigned long, or in a 32-bit program an unsigned int. */
#define NEW(name) \
    {name, HOOK(NEW), .nothrow_name = name "RKSt9nothrow_t"}, DOES(name "RKSt9nothrow_t", ALLOCATE)
#define OPERATORS(new, delete, size)                                         \
    NEW(new size), NEW(new size "St11align_val_t"), DOES(delete size, FREE), \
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
    {"malloc", HOOK(ALLOCATE), .shortcut = SHORTCUT_MALLOC},
    {"realloc", HOOK(RESIZE, .size_argument = 1), .shortcut = SHORTCUT_REALLOC},
    {"free", HOOK(FREE), .shortcut = SHORTCUT_FREE},
    {"calloc", .hook = {.kind = HOOK_ALLOCATE, .size_argument = 1, .count_argument = 0}},
    {"posix_memalign", HOOK(ALLOCATE_THROUGH_POINTER, .size_argument = 2, .alignment_argument = 2)},
    {"memalign", HOOK(ALLOCATE, .size_argument = 1, .alignment_argument = 1)},
    {"aligned_alloc", HOOK(ALLOCATE, .size_argument = 1, .alignment_argument = 1)},
    {"valloc", HOOK(ALLOCATE, .operation = STYLE_PAGE)},
    {"pvalloc", HOOK(ALLOCATE, .operation = STYLE_WHOLE_PAGES)},
    {"free_sized", HOOK(FREE)},
    {"free_aligned_sized", HOOK(FREE)},

    /* jemalloc's own interface. */
    {"mallocx", HOOK(ALLOCATE, .operation = STYLE_FLAGS)},
    {"rallocx", HOOK(RESIZE, .size_argument = 1, .operation = STYLE_FLAGS)},
    {"dallocx", HOOK(FREE)},
    {"sdallocx", HOOK(FREE)},

    ALL_OPERATORS("_Znw", "_ZdlPv"),
    ALL_OPERATORS("_Zna", "_ZdaPv"),

    {"mmap", HOOK(MAP)},
    {"mmap64", HOOK(MAP)},
    {"munmap", HOOK(UNMAP)},
    {"mremap", HOOK(REMAP)},
    {"madvise", HOOK(ADVISE)},
    {"exit", HOOK(EXIT)},
};

/* Returns `functions.count` if there is none of that name. */
static size_t index_of(const struct allocators *allocators, const char *name)
{
    const struct map_entry *entry =
        map_find(&allocators->by_name_hash, hash_bytes(name, strlen(name)));

    return entry ? (size_t)entry->number : allocators->functions.count;
}

static struct hooked_function *find_function(const struct allocators *allocators, const char *name)
{
    size_t index = index_of(allocators, name);

    return index < allocators->functions.count ? &allocators->functions.items[index] : NULL;
}

void allocators_add(struct allocators *allocators, struct hooked_function function)
{
    struct hooked_function *namesake = find_function(allocators, function.name);

    if (namesake && namesake->is_custom && namesake->hook.kind == function.hook.kind) {
        *namesake = function;
        return;
    }
    map_put(&allocators->by_name_hash, hash_bytes(function.name, strlen(function.name)))->number =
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

static int add_custom(struct allocators *allocators, const char *description, uint8_t number,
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

    /* Pools that share a function are one. */
    const struct hooked_function *maker = find_function(allocators, values[ALLOC]);
    const struct hooked_function *freer = find_function(allocators, values[FREE]);
    const bool has_freer = freer;

    if (maker && maker->is_custom && maker->hook.kind == HOOK_ALLOCATE) {
        if (freer && freer->hook.allocator != maker->hook.allocator)
            return refuse(description, "its functions are of two different pools already", err);
        number = maker->hook.allocator;
    }

    struct agent_hook hook = {.kind = HOOK_ALLOCATE,
                              .allocator = freer ? freer->hook.allocator : number,
                              .size_argument = (uint8_t)(arguments[SIZE] - 1),
                              .count_argument = (uint8_t)(arguments[COUNT] - 1),
                              .pointer_argument = (uint8_t)(arguments[POINTER] - 1)};

    allocators_add(allocators,
                   (struct hooked_function){values[ALLOC], .hook = hook, .is_custom = true});
    hook.kind = HOOK_FREE;
    if (!has_freer)
        allocators_add(allocators,
                       (struct hooked_function){values[FREE], .hook = hook, .is_custom = true});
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
        status = add_custom(allocators, descriptions->items[i], (uint8_t)(i + 1), err);
    return status;
}

void allocators_free(struct allocators *allocators)
{
    vec_free(&allocators->functions);
    map_free(&allocators->by_name_hash);
    arena_free(&allocators->arena);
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

int allocators_prepare(struct allocators *allocators, const struct module_to_hook *module,
                       struct error *err)
{
    const struct agent_settings *settings = &module->agent->settings;
    AUTO_FREE struct patch_site *sites =
        memory_alloc(allocators->functions.count + 1, sizeof(*sites));
    bool has_own_operators = find_sites(allocators, module, SHT_DYNSYM, sites);
    int found = 0;

    has_own_operators |= find_sites(allocators, module, SHT_SYMTAB, sites);

    bool takes_shortcuts = (settings->sample_interval || settings->check == CHECK_MEMORY) &&
                           !settings->shortcuts[SHORTCUT_MALLOC].original && sites[0].address &&
                           sites[index_of(allocators, "free")].address;

    for (size_t i = 0; i < allocators->functions.count; i++) {
        struct hooked_function *function = &allocators->functions.items[i];
        struct agent_hook hook = function->hook;
        bool is_operator = i < COUNT_OF(standard) && text_starts_with(function->name, "_Z");

        if (function->nothrow_name)
            hook.callee = sites[index_of(allocators, function->nothrow_name)].address;
        if (is_operator && !has_own_operators) /* _Zna and _ZdaPv are for arrays */
            hook = (struct agent_hook){.kind = HOOK_OPERATOR,
                                       .operation = function->name[3] == 'a' ? FAMILY_NEW_ARRAY
                                                                             : FAMILY_NEW};
        else if (is_operator && strstr(function->name, "align") && hook.kind != HOOK_FREE)
            hook.alignment_argument = 2;
        if (!sites[i].address || (hook.kind == HOOK_OPERATOR && settings->check != CHECK_MEMORY) ||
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
