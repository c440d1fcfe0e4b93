#include "symbols/files/file_search.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io/file.h"
#include "base/number.h"
#include "base/text.h"
#include "symbols/files/file_match.h"
#include "symbols/files/rooted_file.h"
#include "symbols/files/workstation_symbols.h"
#include "symbols/kallsyms.h"
#include "symbols/running_kernel.h"

#define DEBUG_ROOT "/usr/lib/debug"

static int check_named(const char *option, const char *path, struct error *err)
{
    return access(path, R_OK) < 0 ? error_os(err, errno, "read %s %s", option, path) : 0;
}

/* Refuses a file such as the kernel's compressed image, or an archive of debug files. */
static int check_is_elf(const char *option, const char *path, const char *remedy, struct error *err)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct elf_image *image;

    if (fd < 0)
        return error_os(err, errno, "read %s %s", option, path);

    int status = elf_image_open(fd, path, &image, err);

    elf_image_close(image);
    if (status == 0)
        return 0;
    error_context(err, "%s %s", option, path);
    return error_remedy(err, "%s", remedy);
}

static int check_tree(const char *path, struct error *err)
{
    struct stat file;
    int status = check_named("--symbols", path, err);

    if (status == -ENOENT && !strchr(path, '/'))
        error_remedy(err, "It takes a folder of unstripped files. To pick a function, use -S %s.",
                     path);
    if (status < 0 || kernel_module_is_compressed(path) ||
        (stat(path, &file) == 0 && S_ISDIR(file.st_mode)))
        return status;
    return check_is_elf("--symbols", path, "Unpack an archive, and name its folder.", err);
}

static const char *copy_root(struct arena *arena, const char *path)
{
    size_t length = strlen(path);

    while (length && path[length - 1] == '/')
        length--;
    return arena_copy(arena, path, length);
}

int file_search_init(struct file_search *search, const struct symbol_sources *sources,
                     const struct capture *capture, struct error *err)
{
    int status = 0;

    *search = (struct file_search){.capture = capture, .sources = sources};
    search->is_local = sources->is_live || running_kernel_recorded(capture);
    if (sources->vmlinux)
        status = check_is_elf("--vmlinux", sources->vmlinux,
                              "Give the vmlinux at the top of the kernel's build, not an Image, "
                              "zImage or vmlinuz; or give its System.map to --kallsyms.",
                              err);
    if (status == 0 && sources->sysroot) {
        AUTO_FREE char *folder = string_format("%s/", sources->sysroot);

        status = check_named("--sysroot", folder, err);
        search->sysroot = copy_root(&search->arena, sources->sysroot);
    }
    for (size_t i = 0; status == 0 && i < sources->symbol_trees.count; i++) {
        status = check_tree(sources->symbol_trees.items[i], err);
        vec_push(&search->trees, copy_root(&search->arena, sources->symbol_trees.items[i]));
    }
    return status;
}

void file_search_free(struct file_search *search)
{
    vec_free(&search->trees);
    file_index_free(&search->index);
    file_index_free(&search->kernel_modules);
    arena_free(&search->arena);
}

/* A binary's own build-id serves where the capture has none. */
static struct build_id wanted_id(const struct file_match *match)
{
    return match->files->binary ? match->files->binary->build_id : match->module->build_id;
}

static void try_build_id_links(struct file_match *match, const char *root, const char *folder)
{
    struct build_id id = wanted_id(match);
    struct build_id_text hex = build_id_format(&id);

    if (!id.size)
        return;
    file_match_try(match, CLAIM_NONE, root, "%s/.build-id/%.2s/%s.debug", folder, hex.text,
                   hex.text + 2);
    if (!match->files->binary)
        file_match_try(match, CLAIM_NONE, root, "%s/.build-id/%.2s/%s", folder, hex.text,
                       hex.text + 2);
}

/* The places in which GDB looks for the debug file of `path`; Yocto uses the first. */
static void try_debug_places(struct file_match *match, const char *root, const char *path)
{
    const char *name = path_name(path), *link = file_match_debug_link(match);
    int folder = (int)(name - path);

    file_match_try(match, CLAIM_NONE, root, "%.*s.debug/%s", folder, path, link ?: name);
    if (link)
        file_match_try(match, CLAIM_NONE, root, "%.*s%s", folder, path, link);
    else
        file_match_try(match, CLAIM_NONE, root, "%s.debug", path);
    if (path[0] == '/')
        file_match_try(match, CLAIM_NONE, root, DEBUG_ROOT "%.*s%s", folder, path, link ?: name);
}

static void try_kernel_places(struct file_match *match, const char *root)
{
    static const char *const places[][2] = {
        {DEBUG_ROOT "/boot/vmlinux-", ""},
        {DEBUG_ROOT "/lib/modules/", "/vmlinux"},
        {"/boot/vmlinux-", ""},
        {"/lib/modules/", "/build/vmlinux"},
    };
    const char *release = capture_fact(match->capture, FACT_KERNEL);

    for (size_t i = 0; release && i < COUNT_OF(places); i++)
        file_match_try(match, CLAIM_NONE, root, "%s%s%s", places[i][0], release, places[i][1]);
}

static void try_root(struct file_match *match, enum file_claim claim, const char *root)
{
    const struct module *module = match->module;

    if (module->kind == MODULE_KERNEL) {
        try_kernel_places(match, root);
    } else if (module->path[0] == '/') {
        if (root[0] || !match->files->binary)
            file_match_try(match, claim, root, "%s", module->path);
        try_debug_places(match, root, module->path);
    }
    try_build_id_links(match, root, DEBUG_ROOT);
}

/* The folder that an environment variable gives, or else `name` in the home folder; or NULL. */
static char *home_path(const char *variable, const char *name)
{
    const char *chosen = getenv(variable), *home = getenv("HOME");

    if (chosen && chosen[0])
        return string_copy(chosen);
    return home && home[0] ? string_format("%s/%s", home, name) : NULL;
}

char *file_search_perf_cache(void)
{
    return home_path("PERF_BUILDID_DIR", ".debug");
}

static char *user_cache_path(const char *name)
{
    AUTO_FREE char *caches = home_path("XDG_CACHE_HOME", ".cache");

    return caches ? string_format("%s/%s", caches, name) : NULL;
}

char *module_cache_path(const struct module *module)
{
    if (module->build_id.size)
        return user_cache_path(
            format_short("perch/modules/%s", build_id_format(&module->build_id).text).text);
    if (module->code_hash)
        return user_cache_path(format_short("perch/modules/%016" PRIx64, module->code_hash).text);
    return NULL;
}

/* Frees `folder`. A cache that does not exist is left out of the list of attempts. */
static void try_cache(struct file_match *match, char *folder, const char *entry,
                      const char *const names[])
{
    for (size_t i = 0; folder && access(folder, X_OK) == 0 && names[i]; i++)
        file_match_try(match, CLAIM_NONE, "", "%s/%s%s", folder, entry, names[i]);
    free(folder);
}

static void try_caches(struct file_match *match)
{
    static const char *const debuginfod[] = {"/debuginfo", "/executable", NULL};
    static const char *const perf[] = {"/elf", "/debug", NULL}, *const vdso[] = {"/vdso", NULL};
    AUTO_FREE char *own = module_cache_path(match->module);
    struct build_id id = wanted_id(match);
    struct build_id_text hex = build_id_format(&id);

    if (own) {
        file_match_try(match, CLAIM_NONE, "", "%s", own);
        file_match_try(match, CLAIM_NONE, "", "%s.debug", own);
    }
    if (!id.size)
        return;
    AUTO_FREE char *perf_entry = string_format(".build-id/%.2s/%s", hex.text, hex.text + 2);
    try_cache(match, home_path("DEBUGINFOD_CACHE_PATH", ".debuginfod_client_cache"), hex.text,
              debuginfod);
    try_cache(match, user_cache_path("debuginfod_client"), hex.text, debuginfod);
    try_cache(match, file_search_perf_cache(), perf_entry,
              match->module->kind == MODULE_VDSO ? vdso : perf);
}

/* Whether the file is called what the module's file would be. */
static bool is_namesake(const struct module *module, const char *path)
{
    const char *name = path_name(path);

    if (module->kind == MODULE_KERNEL_MODULE &&
        (text_ends_with(name, ".ko") || kernel_module_is_compressed(name))) {
        AUTO_FREE char *bracketed = string_format("[%.*s]", (int)strcspn(name, "."), name);

        return kernel_module_names_equal(bracketed, module->name);
    }
    return strcmp(name, module->kind == MODULE_KERNEL ? "vmlinux" : path_name(module->path)) == 0;
}

static void try_index(struct file_match *match, const struct file_index *index)
{
    const struct module *module = match->module;
    const struct elf_image *binary = match->files->binary;
    struct build_id id = wanted_id(match);
    uint64_t code_hash = module->code_hash;

    if (!id.size && !code_hash && binary && index->files.count)
        code_hash = elf_image_code_hash(binary);
    vec_each (file, &index->files) {
        if (id.size ? build_id_equal(&id, &file->build_id)
                    : code_hash && code_hash == file->code_hash)
            file_match_try(match, CLAIM_NONE, "", "%s", file->path);
    }
    /* Trying a file of the same name records why it is refused. Without a build-id it may match. */
    const char *link = file_match_debug_link(match);
    vec_each (file, &index->files) {
        if ((!file_match_has_names(match) && is_namesake(module, file->path)) ||
            (link && !id.size && strcmp(path_name(file->path), link) == 0))
            file_match_try(match, CLAIM_NONE, "", "%s", file->path);
    }
}

static void try_trees(struct file_search *search, struct file_match *match)
{
    for (size_t i = 0; !search->has_index && i < search->trees.count; i++)
        file_index_add(&search->index, search->trees.items[i], true);
    search->has_index = true;
    try_index(match, &search->index);
}

/* A capture may know a kernel module by name alone. */
static void try_kernel_modules(struct file_search *search, struct file_match *match)
{
    static const char *const folders[] = {"/lib/modules", DEBUG_ROOT "/lib/modules"};

    for (size_t i = 0; !search->has_kernel_modules && i < COUNT_OF(folders); i++) {
        AUTO_FREE char *folder = rooted_path_resolve(search->sysroot, folders[i]);

        if (folder)
            file_index_add(&search->kernel_modules, folder, false);
    }
    search->has_kernel_modules = true;
    try_index(match, &search->kernel_modules);
}

static void try_named_places(struct file_search *search, struct file_match *match)
{
    enum module_kind kind = match->module->kind;

    match->is_expected = true;
    if (kind == MODULE_KERNEL && search->sources->vmlinux)
        file_match_try(match, CLAIM_USER, "", "%s", search->sources->vmlinux);
    if (search->sysroot)
        try_root(match, CLAIM_USER, search->sysroot);
    if (search->sysroot && kind == MODULE_KERNEL_MODULE && !file_match_is_complete(match))
        try_kernel_modules(search, match);
    if (!file_match_is_complete(match))
        try_trees(search, match);
}

static void try_own_vdso(struct file_match *match)
{
    struct cursor vdso = running_kernel_vdso();
    struct elf_image *image;
    struct error ignored;

    if (elf_image_from_memory(vdso.next, vdso.left, "this machine's vDSO", &image, &ignored) == 0)
        file_match_offer(match, CLAIM_NONE, image);
}

static void try_local_places(struct file_search *search, struct file_match *match)
{
    match->is_expected = search->is_local && !search->sysroot && !search->sources->is_live;
    try_root(match, search->is_local ? CLAIM_LOCAL : CLAIM_NONE, "");
    match->is_expected = false;
    if (match->module->kind == MODULE_VDSO && !match->files->binary && search->is_local)
        try_own_vdso(match);
    if (!search->sources->is_live)
        try_caches(match);
}

void file_search_find(struct file_search *search, const struct module *module,
                      struct module_files *files)
{
    struct file_match match = {.capture = search->capture,
                               .debug_reader = search->sources->debug_reader,
                               .module = module,
                               .files = files};

    try_named_places(search, &match);
    bool had_binary = files->binary;
    try_local_places(search, &match);
    /* Without a build-id, debug files can be checked only against a binary: so try them again. */
    if (!had_binary && files->binary && !module->build_id.size) {
        files->attempts.count = 0;
        match.miss.path = NULL;
        try_named_places(search, &match);
    }
    if (workstation_offers_names && module->kind == MODULE_FILE && files->binary &&
        files->debug == files->binary && !file_match_has_names(&match))
        files->debug = workstation_symbols_fetch(files->binary, module->path) ?: files->binary;
    if (search->is_quiet || file_match_has_names(&match) || !match.miss.path)
        return;
    warning_print("not using %s for %s: %s%s", match.miss.path, module->name, match.miss.refusal,
                  match.miss_lacks_proof && module->path[0] == '/'
                      ? ". A file at its own path in --sysroot DIR is taken on trust."
                      : "");
}

/* How much of a path is the sysroot's: 0 for one that does not start there. */
static size_t sysroot_length(const struct file_search *search, const char *path)
{
    size_t length = search->sysroot ? strlen(search->sysroot) : 0;

    return length && text_starts_with(path, search->sysroot) && path[length] == '/' ? length : 0;
}

bool file_search_allows(const struct file_search *search, const char *path)
{
    size_t length = sysroot_length(search, path);

    return rooted_file_is_harmless(length ? search->sysroot : "", path + length);
}

struct elf_image *file_search_find_shared(struct file_search *search, const struct elf_image *owner,
                                          const char *path, const struct build_id *build_id)
{
    const char *owner_path = owner->path + sysroot_length(search, owner->path);
    int folder = path[0] == '/' ? 0 : (int)(path_name(owner_path) - owner_path);
    AUTO_FREE char *whole_path = string_format("%.*s%s", folder, owner_path, path);
    struct module module = {.kind = MODULE_FILE, .path = whole_path, .build_id = *build_id};
    AUTO_FREE_WITH(module_files_free) struct module_files files = {0};
    struct file_match match = {.capture = search->capture, .module = &module, .files = &files};

    try_named_places(search, &match);
    if (!files.debug)
        file_match_try(&match, CLAIM_NONE, "", "%s", whole_path);
    if (!files.debug)
        try_local_places(search, &match);

    struct elf_image *shared = files.debug;
    files.binary = files.binary == shared ? NULL : files.binary;
    files.debug = NULL;
    return shared;
}
