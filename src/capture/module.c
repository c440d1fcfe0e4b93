#include "capture/module.h"

#include <stdio.h>

#include "base/io/file.h"
#include "base/text.h"

struct build_id build_id_from(const void *bytes, size_t size)
{
    struct build_id id = {.size = (uint8_t)MIN(size, sizeof(id.bytes))};

    if (id.size)
        memcpy(id.bytes, bytes, id.size);
    return id;
}

struct build_id_text build_id_format(const struct build_id *id)
{
    struct build_id_text result = {0};

    for (size_t i = 0; i < id->size; i++)
        snprintf(result.text + 2 * i, 3, "%02x", id->bytes[i]);
    return result;
}

bool build_id_equal(const struct build_id *left, const struct build_id *right)
{
    return !left->size == !right->size &&
           memcmp(left->bytes, right->bytes, sizeof(left->bytes)) == 0;
}

static bool is_anonymous(const char *path)
{
    static const char *const prefixes[] = {"//anon", "/dev/zero", "/anon_hugepage", "/SYSV",
                                           "[heap]", "[stack",    "[anon:"};

    return !*path || array_find(prefix, prefixes, text_starts_with(path, *prefix)) ||
           (text_starts_with(path, "/tmp/perf-") && text_ends_with(path, ".map"));
}

enum module_kind module_kind_of(const char *path, bool in_kernel)
{
    if (in_kernel) {
        bool is_image = text_starts_with(path, KERNEL_PATH) ||
                        (path[0] != '[' && !strstr(path_name(path), ".ko"));

        return is_image ? MODULE_KERNEL : MODULE_KERNEL_MODULE;
    }
    if (text_starts_with(path, "[vdso"))
        return MODULE_VDSO;
    if (is_anonymous(path))
        return MODULE_JIT;
    return path[0] == '[' ? MODULE_SPECIAL : MODULE_FILE;
}

bool module_path_is_memory(const char *path)
{
    return text_ends_with(path, " (deleted)") || text_starts_with(path, "/memfd:") ||
           text_starts_with(path, "/dev/shm/");
}

static const char *short_name(struct arena *arena, enum module_kind kind, const char *path)
{
    const char *name = path[0] == '[' ? path : path_name(path);

    if (kind == MODULE_KERNEL_MODULE && path[0] != '[') {
        char *bracketed = arena_format(arena, "[%.*s]", (int)strcspn(name, "."), name);

        /* The kernel spells a module's name with underscores, whatever its file is called. */
        for (char *dash = bracketed; (dash = strchr(dash, '-'));)
            *dash = '_';
        name = bracketed;
    } else if (kind == MODULE_JIT && text_starts_with(name, "perf-")) {
        const char *pid = name + strlen("perf-");

        name = arena_format(arena, "[JIT] tid %.*s", (int)strcspn(pid, "."), pid);
    }
    return text_clean(arena, name);
}

static struct listed_path *listing_of(struct module_table *table, const char *path)
{
    uint32_t id = intern_string(&table->paths, path);

    vec_extend(&table->listed, (size_t)id + 1);
    return &table->listed.items[id];
}

static struct module *add_module(struct module_table *table, enum module_kind kind,
                                 const char *path)
{
    struct module *module = arena_alloc(&table->arena, sizeof(*module));

    module->id = (uint32_t)table->modules.count;
    module->kind = kind;
    module->path = arena_string(&table->arena, path);
    module->name = short_name(&table->arena, kind, path);
    vec_push(&table->modules, module);
    return module;
}

struct module *module_table_get(struct module_table *table, enum module_kind kind, const char *path,
                                const struct build_id *build_id, uint64_t file_id)
{
    bool has_build_id = build_id && build_id->size;

    if (kind == MODULE_KERNEL)
        path = KERNEL_PATH;
    if (has_build_id || kind != MODULE_FILE || table->ignores_file_ids)
        file_id = 0;

    table->key.size = 0;
    buffer_put_u64(&table->key, file_id);
    buffer_put_u32(&table->key, kind);
    buffer_put_string(&table->key, path);
    if (has_build_id && kind != MODULE_KERNEL)
        buffer_put(&table->key, build_id->bytes, sizeof(build_id->bytes));

    uint32_t id = intern_bytes(&table->identities, table->key.bytes, table->key.size);
    bool is_new = id == table->modules.count;
    struct module *module = is_new ? add_module(table, kind, path) : table->modules.items[id];

    module->file_id = file_id;
    if (has_build_id) {
        module->build_id = *build_id;
    } else if (is_new && !file_id) {
        struct listed_path *listing = listing_of(table, path);

        listing->module = module;
        module->build_id = listing->build_id;
    }
    return module;
}

void module_table_list_build_id(struct module_table *table, const char *path,
                                const struct build_id *build_id)
{
    struct listed_path *listing = listing_of(table, path);

    listing->build_id = *build_id;
    if (listing->module && !listing->module->build_id.size)
        listing->module->build_id = *build_id;
}

void module_table_free(struct module_table *table)
{
    vec_each (module, &table->modules) {
        buffer_free(&(*module)->image);
        vec_free(&(*module)->symbols);
    }
    vec_free(&table->modules);
    intern_free(&table->identities);
    intern_free(&table->paths);
    vec_free(&table->listed);
    buffer_free(&table->key);
    arena_free(&table->arena);
}

bool module_is_program(const struct module *module)
{
    return module->kind == MODULE_FILE && !text_ends_with(module->name, ".so") &&
           !strstr(module->name, ".so.");
}

void module_add_symbol(struct module_table *table, struct module *module, uint64_t start,
                       uint64_t size, const char *name)
{
    module->is_go |= text_starts_with(name, "runtime.") || strcmp(name, "main.main") == 0;
    vec_push(&module->symbols,
             (struct carried_symbol){start, size, arena_string(&table->arena, name)});
}

DEFINE_ORDER(compare_symbols, struct carried_symbol, start, SMALLEST_FIRST)

/* How many of the sorted symbols start at or before `address`. */
static size_t count_up_to(const struct module *module, uint64_t address)
{
    return lower_bound(i, module->sorted_symbols, module->symbols.items[i].start <= address);
}

/* Symbols arrive between look-ups, so a few new ones are inserted, not sorted with all the rest. */
static void sort_symbols(struct module *module)
{
    struct carried_symbol *symbols = module->symbols.items;

    if (module->symbols.count - module->sorted_symbols > 256) {
        vec_sort(&module->symbols, compare_symbols);
        module->sorted_symbols = module->symbols.count;
    }
    for (; module->sorted_symbols < module->symbols.count; module->sorted_symbols++) {
        struct carried_symbol symbol = symbols[module->sorted_symbols];
        size_t place = count_up_to(module, symbol.start);

        memmove(symbols + place + 1, symbols + place,
                (module->sorted_symbols - place) * sizeof(symbol));
        symbols[place] = symbol;
    }
}

bool module_find_symbol(struct module *module, uint64_t offset, struct carried_symbol *symbol)
{
    enum {
        NESTED_SYMBOLS_TRIED = 8
    };
    uint64_t address = offset + module->symbol_bias;

    sort_symbols(module);

    size_t count = count_up_to(module, address);

    for (size_t back = 1; back <= MIN(count, NESTED_SYMBOLS_TRIED); back++) {
        *symbol = module->symbols.items[count - back];
        if (address - symbol->start < MAX(symbol->size, 1)) {
            symbol->start -= module->symbol_bias;
            return true;
        }
    }
    return false;
}
