#include "symbols/kernel_names.h"

#include "symbols/elf/elf_symbols.h"
#include "symbols/files/rooted_file.h"
#include "symbols/running_kernel.h"

enum {
    /* KASLR moves a kernel by whole pages, and a module's first function is in its first page. */
    SMALLEST_PAGE = 4096
};

/* Reuses the list that was read ahead, if it came from the same path. Closes `in`. */
static int read_list(struct kernel_names *names, FILE *in, const char *path, struct error *err)
{
    work_finish(&names->ahead.work, false);

    bool is_read = names->ahead.status == 0 && strcmp(names->ahead.path ?: "", path) == 0;

    if (!is_read)
        kallsyms_free(&names->list);

    int status = is_read ? 0 : kallsyms_read(&names->list, in, err);

    names->ahead.status = -EALREADY;
    fclose(in);
    if (status < 0)
        kallsyms_free(&names->list);
    else
        names->path = string_copy(path);
    return status;
}

int kernel_names_load(struct kernel_names *names, const char *path, struct error *err)
{
    FILE *in = fopen(path, "re");
    int status = in ? read_list(names, in, path, err) : error_os(err, errno, "read it");

    if (status < 0)
        error_context(err, "%s", path);
    return status;
}

static const struct module *find_kernel(const struct capture *capture)
{
    static const struct module unknown = {.kind = MODULE_KERNEL};

    vec_each (module, &capture->modules.modules) {
        if ((*module)->kind == MODULE_KERNEL)
            return *module;
    }
    return &unknown;
}

static int check_running_kernel(const struct file_search *search, const struct module *kernel,
                                struct error *err)
{
    struct build_id own = running_kernel_build_id(NULL);
    bool can_compare = own.size && kernel->build_id.size;
    bool is_same_boot = search->is_local && capture_fact(search->capture, FACT_BOOT_ID);
    const char *symbol;
    uint64_t address;

    if (search->sources->is_live)
        return 0;
    if (can_compare ? !build_id_equal(&own, &kernel->build_id) : !search->is_local)
        return error_set(err, ESTALE, "this machine runs another kernel");
    int status = running_kernel_anchor(&symbol, &address, err);
    if (status < 0 || is_same_boot)
        return status;
    if (can_compare ? !kernel->anchor_address : kernel->anchor_address != address)
        return error_set(err, ESTALE, "nothing shows that the kernel has not moved since");
    return 0;
}

static void try_running_kernel(struct kernel_names *names, const struct module *kernel,
                               struct module_files *files)
{
    struct error err;

    if (check_running_kernel(names->search, kernel, &err) < 0 ||
        kernel_names_load(names, KALLSYMS_PATH, &err) < 0)
        module_files_note_attempt(files, KALLSYMS_PATH, err.cause);
}

/* NULL if perf's cache cannot have the kernel's list. The caller frees it. */
static char *path_in_perf_cache(const struct module *kernel)
{
    AUTO_FREE char *cache = file_search_perf_cache();

    if (!cache || !kernel->build_id.size || !kernel->anchor_address)
        return NULL;
    return string_format("%s/" KERNEL_PATH "/%s/kallsyms", cache,
                         build_id_format(&kernel->build_id).text);
}

static void read_ahead(void *context, size_t job)
{
    struct kernel_names *names = context;
    struct error ignored;

    (void)job;
    names->ahead.status = kallsyms_read(&names->list, names->ahead.in, &ignored);
}

void kernel_names_read_ahead(struct kernel_names *names)
{
    const struct module *kernel = find_kernel(names->search->capture);
    struct error ignored;

    if (names->path || names->has_searched || names->ahead.path)
        return;
    names->ahead.path = path_in_perf_cache(kernel);
    if (names->ahead.path)
        names->ahead.in = rooted_file_open_text("", names->ahead.path, &ignored);
    if (!names->ahead.in) {
        free(names->ahead.path);
        names->ahead.path = string_copy(KALLSYMS_PATH);
        if (check_running_kernel(names->search, kernel, &ignored) == 0)
            names->ahead.in = fopen(KALLSYMS_PATH, "re");
    }
    if (names->ahead.in) { /* with room for a usual list, the thread needs no heap of its own */
        vec_reserve(&names->list.table.entries, 64 * KIB);
        buffer_make_room(&names->list.table.strings, 2 * MIB);
    }
    names->ahead.status = -ENOENT;
    names->ahead.work = (struct work){read_ahead, names, .count = names->ahead.in != NULL};
    work_start(&names->ahead.work);
}

static void try_perf_cache(struct kernel_names *names, const struct module *kernel,
                           struct module_files *files)
{
    AUTO_FREE char *path = path_in_perf_cache(kernel);
    struct error err;
    FILE *in = path ? rooted_file_open_text("", path, &err) : NULL;

    if (in && read_list(names, in, path, &err) < 0)
        module_files_note_attempt(files, path, err.cause);
}

/* A list has no build-id, but the names that the capture carries show whether it fits. */
static bool contradicts_capture(const struct kernel_names *names, const struct module *kernel)
{
    size_t misplaced = 0;

    vec_each (carried, &kernel->symbols) {
        uint64_t start = carried->start - kernel->symbol_bias - names->shift;
        const struct symbol_entry *entry = symbol_table_floor(&names->list.table, start);

        misplaced += !entry || entry->start != start;
    }
    return misplaced > kernel->symbols.count / 2;
}

static void place_list(struct kernel_names *names, const struct module *kernel,
                       struct module_files *files)
{
    static const char *const refusal = "its addresses are those of another kernel";
    uint64_t anchor = kernel->anchor_address && kernel->anchor_symbol
                          ? kallsyms_anchor(&names->list, kernel->anchor_symbol)
                          : 0;

    names->shift = anchor ? kernel->anchor_address - anchor : 0;
    names->is_usable = names->shift % SMALLEST_PAGE == 0 && !contradicts_capture(names, kernel);
    if (names->is_usable)
        return;
    module_files_note_attempt(files, names->path, refusal);
    warning_print("not using %s: %s", names->path, refusal);
}

/* Modules lie elsewhere after each boot, and after each reload. */
static const struct kallsyms_module *find_listed(const struct kernel_names *names,
                                                 const struct module *module)
{
    const struct kallsyms_module *listed = kallsyms_module(&names->list, module->name);

    return listed && !names->shift && listed->start - module->load_address < SMALLEST_PAGE ? listed
                                                                                           : NULL;
}

/* The oracle is not used if the kernel hides its addresses, which its answers would give away. */
static bool may_ask_kernel(struct kernel_names *names)
{
    return !names->path && names->search->sources->is_live &&
           find_kernel(names->search->capture)->anchor_address &&
           (names->oracle.answer || kernel_oracle_open(&names->oracle));
}

void kernel_names_prepare(struct kernel_names *names)
{
    struct error ignored;

    if (find_kernel(names->search->capture)->anchor_address && !may_ask_kernel(names) &&
        !names->path && !names->search->sources->skips_running_kernel)
        kernel_names_load(names, KALLSYMS_PATH, &ignored);
}

void kernel_names_attach(struct kernel_names *names, const struct module *module,
                         struct module_files *files)
{
    if (!names->has_searched && !may_ask_kernel(names)) {
        const struct module *kernel = find_kernel(names->search->capture);

        if (!names->path && !names->search->sources->is_live)
            try_perf_cache(names, kernel, files);
        if (!names->path && !names->search->sources->skips_running_kernel)
            try_running_kernel(names, kernel, files);
        if (names->path)
            place_list(names, kernel, files);
    }
    names->has_searched = true;
    if (names->oracle.answer)
        files->name_list = KALLSYMS_PATH;
    if (!names->is_usable)
        return;
    if (module->kind == MODULE_KERNEL || find_listed(names, module))
        files->name_list = names->path;
    else
        module_files_note_attempt(files, names->path,
                                  "it does not have the module at this address");
}

bool kernel_names_find(struct kernel_names *names, const struct module *module, uint64_t offset,
                       struct carried_symbol *symbol)
{
    bool is_kernel = module->kind == MODULE_KERNEL;
    uint64_t base = is_kernel ? -names->shift : module->load_address;

    if (names->oracle.answer) {
        if (!kernel_oracle_find(&names->oracle, base + offset, is_kernel ? NULL : module->name,
                                symbol) ||
            symbol->start < base)
            return false;
    } else if (!names->is_usable || !symbol_table_find(&names->list.table, base + offset, symbol)) {
        return false;
    } else if (!is_kernel) {
        const struct kallsyms_module *listed = find_listed(names, module);

        if (!listed || symbol->start < listed->start || symbol->start > listed->last)
            return false;
    }
    symbol->start -= base;
    return true;
}

void kernel_names_free(struct kernel_names *names)
{
    work_finish(&names->ahead.work, true);
    if (names->ahead.in)
        fclose(names->ahead.in);
    free(names->ahead.path);
    kernel_oracle_close(&names->oracle);
    kallsyms_free(&names->list);
    free(names->path);
}

static bool find_shift(const struct module *kernel, const struct elf_image *image, uint64_t *shift)
{
    struct carried_symbol known = {kernel->anchor_address, 0, kernel->anchor_symbol};
    uint64_t address;

    if (!known.start && kernel->symbols.count) {
        known = kernel->symbols.items[0];
        known.start -= kernel->symbol_bias;
    }
    if (known.start && known.name && elf_symbols_address_of(image, known.name, &address)) {
        *shift = known.start - address;
        return *shift % SMALLEST_PAGE == 0;
    }
    *shift = 0;
    return !image->arch->binaries->has_kaslr;
}

void kernel_find_image_shift(const struct module *kernel, struct module_files *files)
{
    static const char *const refusal = "the capture does not show where it was loaded";

    if (!files->debug || find_shift(kernel, files->debug, &files->kernel_shift))
        return;
    module_files_note_attempt(files, files->debug->path, refusal);
    warning_print("not using %s: %s", files->debug->path, refusal);
    module_files_close_images(files);
}
