#include "feature/check/board/memory_check.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/elf/plt.h"

#define RANGES(what, unit, room)                                                  \
    {                                                                             \
        .kind = HOOK_RANGES, .operation = RANGE_##what, .count_argument = (unit), \
        .size_argument = (room)                                                   \
    }
#define TRANSFERS(name, what)            \
    {                                    \
        name, .hook = RANGES(what, 1, 0) \
    }

/*
 * A shared C library chooses these by CPU, and may give memcpy and memmove the same code. So the
 * calls are hooked, in each module's PLT. `room` is a fortified form's argument for the object's
 * size.
 */
#define COPIES(name, what, unit, room)                                                    \
    {name, .hook = RANGES(what, unit, 0), .is_called_through_plt = true},                 \
    {                                                                                     \
        "__" name "_chk", .hook = RANGES(what, unit, room), .is_called_through_plt = true \
    }

const struct hooked_function memory_functions[] = {
    {"malloc_usable_size", .hook.kind = HOOK_MEASURE},
    {"sallocx", .hook.kind = HOOK_MEASURE},
    {"xallocx", .hook.kind = HOOK_MEASURE}, /* it may refuse to resize */
    COPIES("memcpy", COPY, 1, 3),
    COPIES("mempcpy", COPY, 1, 3),
    COPIES("wmemcpy", COPY, 4, 3),
    COPIES("memmove", MOVE, 1, 3),
    COPIES("wmemmove", MOVE, 4, 3),
    COPIES("memset", SET, 1, 3),
    COPIES("wmemset", SET, 4, 3),
    COPIES("strcpy", COPY_STRING, 1, 2),
    COPIES("stpcpy", COPY_STRING, 1, 2),
    COPIES("wcscpy", COPY_STRING, 4, 2),
    COPIES("strncpy", COPY_PADDED, 1, 3),
    COPIES("stpncpy", COPY_PADDED, 1, 3),
    COPIES("wcsncpy", COPY_PADDED, 4, 3),
    COPIES("strcat", APPEND, 1, 2),
    COPIES("wcscat", APPEND, 4, 2),
    COPIES("strncat", APPEND_SOME, 1, 3),
    COPIES("wcsncat", APPEND_SOME, 4, 3),
    TRANSFERS("read", RECEIVE),
    TRANSFERS("pread", RECEIVE),
    TRANSFERS("pread64", RECEIVE),
    TRANSFERS("recv", RECEIVE),
    TRANSFERS("recvfrom", RECEIVE),
    TRANSFERS("readv", RECEIVE_VECTOR),
    TRANSFERS("preadv", RECEIVE_VECTOR),
    TRANSFERS("recvmsg", RECEIVE_MESSAGE),
    TRANSFERS("write", SEND),
    TRANSFERS("pwrite", SEND),
    TRANSFERS("pwrite64", SEND),
    TRANSFERS("send", SEND),
    TRANSFERS("sendto", SEND),
    TRANSFERS("fwrite", SEND_ITEMS),
    TRANSFERS("writev", SEND_VECTOR),
    TRANSFERS("pwritev", SEND_VECTOR),
    TRANSFERS("sendmsg", SEND_MESSAGE),
};

const size_t memory_function_count = COUNT_OF(memory_functions);

static const struct hooked_function *function_of_stub(const char *name)
{
    size_t length = strcspn(name, "@");

    return array_find(function, memory_functions,
                      function->is_called_through_plt && !strncmp(function->name, name, length) &&
                          !function->name[length]);
}

/* A resolver has several names, and only that of the hooked function is of use. */
static void read_resolvers(const struct elf_image *binary, struct symbol_table *resolvers)
{
    struct elf_symbols symbols;
    struct elf_symbol symbol;

    elf_symbols_open(binary, SHT_SYMTAB, &symbols);
    for (size_t i = 0; i < symbols.count; i++) {
        if (elf_symbols_get(&symbols, i, &symbol) &&
            GELF_ST_TYPE(symbol.entry.st_info) == STT_GNU_IFUNC && function_of_stub(symbol.name))
            symbol_table_add(resolvers, symbol.address & ~binary->arch->mode_bits, 1, symbol.name);
    }
    symbol_table_sort(resolvers);
}

void memory_hook_plt(const struct module_to_hook *module)
{
    const struct hooking_ops *ops = module->binary->arch->hooking;
    AUTO_FREE_WITH(symbol_table_free) struct symbol_table resolvers = {0}, stubs = {0};

    if (module->is_static_program)
        read_resolvers(module->binary, &resolvers);
    plt_read(&stubs, module->binary, &resolvers);
    vec_each (stub, &stubs.entries) {
        const struct hooked_function *function = function_of_stub(symbol_table_name(&stubs, stub));
        const struct code code = elf_image_code_at(module->binary, stub->start);
        uint64_t start = stub->start + (ops->plt_entry ? ops->plt_entry(&code) : 0);
        struct patch_site site = module_patch_site(module, start, stub->start + stub->size - start);

        if (function && site.address)
            hooks_prepare(module->hooks, module->agent, module->tid, site, function->hook,
                          SHORTCUT_NONE);
    }
}

bool memory_has_unclear_operators(const struct heap_process *process)
{
    const struct address_space *space = heap_process_leader(process)->space;
    const struct module *first = NULL;

    vec_each (hook, &process->base.hooks.all) {
        const struct mapping *mapping = address_space_find(space, hook->function);

        if (hook->state == HOOK_IS_IDLE || !mapping || hook->header.hook.kind != HOOK_OPERATOR)
            continue;
        first = first ?: mapping->module;
        if (mapping->module != first)
            return true;
    }
    return process->recorder->allocators.misses_operators;
}
