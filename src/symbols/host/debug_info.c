/* The workstation's debug_reader. It reads each compilation unit on first use. */
#include "symbols/host/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>

#include "base/io/file.h"
#include "base/text.h"
#include "symbols/files/file_search.h"
#include "symbols/host/compressed_elf.h"
#include "symbols/host/die.h"
#include "symbols/host/dwarf_file.h"
#include "symbols/host/go_lines.h"
#include "symbols/host/inline_tree.h"

/* Stops libdw from looking for dwz's file itself: it would take any file at the right path. */
#define NO_SHARED_DWARF ((Dwarf *)-1) // NOLINT(performance-no-int-to-ptr)

struct unit {
    Dwarf_Die die;
    bool is_read;
    struct line_table lines;
    struct inline_tree inlines;
    Dwarf_Files *files;
    string_vec paths; /* by index in `files`; each is NULL until it is needed */
};

struct debug_info {
    struct module_files *files;
    struct file_search *search;
    struct dwarf_file own;
    struct dwarf_file shared; /* by dwz */
    VEC(struct unit) units;
    struct range_index index;
    struct go_lines go; /* for code that no unit covers */
    struct arena arena;
};

static void attach_shared_file(struct debug_info *info)
{
    const char *path = "named in .debug_sup";
    const void *id;
    struct elf_section section;
    struct error err;
    ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(info->own.dwarf, &path, &id);

    if (id_size > 0) {
        struct build_id build_id = build_id_from(id, (size_t)id_size);
        struct elf_image *image =
            file_search_find_shared(info->search, info->files->debug, path, &build_id);

        if (image)
            dwarf_file_open(&info->shared, image, &err);
        elf_image_close(image);
    }
    if (!info->shared.dwarf &&
        (id_size > 0 || elf_image_section(info->files->debug, ".debug_sup", &section)))
        module_files_remark(info->files, "inlined functions lack names without dwz's file %s",
                            path);
    dwarf_setalt(info->own.dwarf, info->shared.dwarf ?: NO_SHARED_DWARF);
}

static void note_damage(struct debug_info *info, const char *cause)
{
    module_files_remark(info->files, "its DWARF is damaged: %s", cause);
}

/*
 * Asking a unit for its ranges parses all its abbreviations. .debug_aranges lists them too, in
 * the order of the units. False if its next list is not that of this unit, as with clang.
 */
static bool add_listed_ranges(struct debug_info *info, struct cursor *lists, Dwarf_Die *unit)
{
    const size_t count = info->index.table.entries.count;
    struct cursor rest = *lists, list = cursor_slice(&rest, cursor_u32(&rest));
    unsigned version = cursor_u16(&list);
    uint32_t offset = cursor_u32(&list);
    unsigned word_size = cursor_u16(&list); /* and no segment */

    if (offset != dwarf_dieoffset(unit) - dwarf_cuoffset(unit))
        return false;
    *lists = rest;
    cursor_u32(&list);
    while (version == 2 && (word_size == 4 || word_size == 8) && list.left >= 2 * word_size) {
        uint64_t start = word_size == 4 ? cursor_u32(&list) : cursor_u64(&list);
        uint64_t size = word_size == 4 ? cursor_u32(&list) : cursor_u64(&list);

        range_index_add(&info->index, start, start + size, info->units.count);
    }
    return info->index.table.entries.count > count;
}

static void index_units(struct debug_info *info)
{
    struct cursor lists = info->own.unit_ranges;
    Dwarf_CU *unit = NULL;
    Dwarf_Die die;
    uint8_t type;
    int status;

    info->index.code_start = info->own.code_start;
    while ((status = dwarf_get_units(info->own.dwarf, unit, &unit, NULL, &type, &die, NULL)) == 0) {
        /* A unit without code may still define variables. */
        if ((type == DW_UT_compile || type == DW_UT_skeleton) &&
            (add_listed_ranges(info, &lists, &die) ||
             range_index_add_die(&info->index, &die, info->units.count) || info->own.is_whole))
            vec_push(&info->units, (struct unit){.die = die});
    }
    if (status < 0)
        note_damage(info, dwarf_errmsg(-1));
    else if (!info->units.count)
        module_files_remark(info->files, "its DWARF describes no code");
    range_index_sort(&info->index);
}

/* An image that a capture carries must not name files to open. */
static bool has_usable_dwarf(const struct elf_image *image)
{
    return image && elf_image_has_dwarf(image) && elf_image_is_from_file(image);
}

static bool open_dwarf(struct debug_info *info)
{
    const struct elf_image *image = info->files->debug;
    struct error err;

    if (!has_usable_dwarf(image))
        return false;
    if (dwarf_file_open(&info->own, image, &err) < 0) {
        note_damage(info, err.cause);
        return false;
    }
    attach_shared_file(info);
    index_units(info);
    return true;
}

static void debug_info_close(struct debug_info *info)
{
    vec_each (unit, &info->units) {
        line_table_free(&unit->lines);
        inline_tree_free(&unit->inlines);
        vec_free(&unit->paths);
    }
    vec_free(&info->units);
    range_index_free(&info->index);
    dwarf_file_close(&info->own);
    dwarf_file_close(&info->shared);
    arena_free(&info->arena);
    free(info);
}

/* A begun file holds a descriptor, which is worthwhile only if it has sections to inflate. */
static struct debug_info *debug_info_begin(const struct module_files *files,
                                           enum source_detail detail)
{
    struct debug_info *info = memory_alloc(1, sizeof(*info));
    struct error ignored;

    info->own.defers_lines = detail < DETAIL_LINES;
    if (has_usable_dwarf(files->debug) &&
        dwarf_file_begin(&info->own, files->debug, &ignored) == 0 && info->own.packed.count)
        return info;
    debug_info_close(info);
    return NULL;
}

static struct debug_info *debug_info_open(struct module_files *files, struct file_search *search,
                                          struct debug_info *begun)
{
    struct debug_info *info = begun ?: memory_alloc(1, sizeof(*info));
    bool has_go_lines = go_lines_open(files->binary, &info->go);

    info->files = files;
    info->search = search;
    if (open_dwarf(info) || (has_go_lines && !info->own.is_whole))
        return info;
    debug_info_close(info);
    return NULL;
}

struct debug_info *debug_info_open_whole(struct module_files *files, struct file_search *search)
{
    struct debug_info *info = memory_alloc(1, sizeof(*info));

    info->own.is_whole = info->shared.is_whole = true;
    return debug_info_open(files, search, info);
}

/* libdw takes a relative path from the folder of the file that names it. */
static bool allows_beside(const struct debug_info *info, const char *path)
{
    const char *owner = info->files->debug->path;
    int folder = path[0] == '/' ? 0 : (int)(path_name(owner) - owner);
    AUTO_FREE char *whole_path = string_format("%.*s%s", folder, owner, path);

    return file_search_allows(info->search, whole_path);
}

/* libdw opens these three places by itself, whatever is there. */
static bool allows_split_files(const struct debug_info *info, Dwarf_Die *die, const char *name)
{
    AUTO_FREE char *package = string_format("%s.dwp", path_name(info->files->debug->path));
    AUTO_FREE char *as_built = string_format("%s/%s", die_text(die, DW_AT_comp_dir) ?: ".", name);

    return allows_beside(info, package) && allows_beside(info, name) &&
           allows_beside(info, as_built);
}

/* With -gsplit-dwarf the functions are in a .dwo or .dwp file, and only the lines are here. */
static Dwarf_Die find_functions_root(struct debug_info *info, Dwarf_Die *die)
{
    const char *name = die_text(die, DW_AT_dwo_name) ?: die_text(die, DW_AT_GNU_dwo_name);
    Dwarf_Die split;

    if (!name)
        return *die;
    if (allows_split_files(info, die, name) &&
        dwarf_cu_info(die->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL) == 0 && split.addr) {
        dwarf_setalt(dwarf_cu_getdwarf(split.cu), NO_SHARED_DWARF);
        return split;
    }
    module_files_remark(info->files, "inlined functions are unknown without %s, or %s.dwp", name,
                        info->files->debug->path);
    return *die;
}

static struct inline_tree *functions_of(struct debug_info *info, struct unit *unit)
{
    if (!unit->inlines.root.addr)
        unit->inlines.root = find_functions_root(info, &unit->die);
    unit->inlines.file = &info->own;
    unit->inlines.index.code_start = info->own.code_start;
    return &unit->inlines;
}

bool debug_info_function(struct debug_info *info, uint64_t address, Dwarf_Die *function)
{
    size_t number;
    const struct tree_function *found =
        range_index_find(&info->index, address, &number)
            ? inline_tree_function(functions_of(info, &info->units.items[number]), address)
            : NULL;

    if (found)
        *function = found->die;
    return found != NULL;
}

bool debug_info_unit(struct debug_info *info, size_t number, Dwarf_Die *root)
{
    if (number < info->units.count)
        *root = functions_of(info, &info->units.items[number])->root;
    return number < info->units.count;
}

/* musl's memmem is slow on megabytes. An address's second byte is seldom a common one. */
static const char *find_location(struct cursor entries, const char *location, size_t size)
{
    const size_t rare = 2;

    while (entries.left >= size) {
        const char *start = (const char *)entries.next;
        const char *hit = memchr(start + rare, location[rare], entries.left - size + 1);

        if (!hit || memcmp(hit - rare, location, size) == 0)
            return hit ? hit - rare : NULL;
        cursor_take(&entries, (size_t)(hit - rare - start) + 1);
    }
    return NULL;
}

size_t debug_info_unit_with(struct debug_info *info, const void *location, size_t size)
{
    const struct unit *units = info->units.items;
    const char *found = find_location(info->own.entries, location, size);

    return found ? lower_bound(i, info->units.count, (const char *)units[i].die.addr <= found) - 1
                 : SIZE_MAX;
}

static void read_unit(struct debug_info *info, struct unit *unit)
{
    struct cursor program = dwarf_file_lines(&info->own);
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    Dwarf_Addr base, start, end;
    size_t file_count;

    unit->is_read = true;
    if (dwarf_ranges(&unit->die, 0, &base, &start, &end) <= 0)
        note_damage(info, "a unit lacks the code that .debug_aranges gives it");
    unit->lines.ranges.code_start = info->own.code_start;
    if (dwarf_formudata(dwarf_attr(&unit->die, DW_AT_stmt_list, &attribute), &offset) < 0)
        return;
    cursor_take(&program, offset);
    if (!line_table_read(&unit->lines, program))
        note_damage(info, "a table of lines cannot be read");
    else if (dwarf_getsrcfiles(&unit->die, &unit->files, &file_count) < 0)
        module_files_remark(info->files, "a list of source files cannot be read: %s",
                            dwarf_errmsg(-1));
    else
        vec_extend(&unit->paths, file_count);
}

static const char *file_path(struct debug_info *info, struct unit *unit, uint32_t index)
{
    if (index >= unit->paths.count)
        return NULL;

    const char **path = &unit->paths.items[index];
    if (!*path) {
        const char *name = dwarf_filesrc(unit->files, index, NULL, NULL);
        const char *folder = die_text(&unit->die, DW_AT_comp_dir);
        bool is_whole = !name || !folder || name[0] == '/' ||
                        (text_starts_with(name, folder) && name[strlen(folder)] == '/');

        *path = is_whole ? name : arena_format(&info->arena, "%s/%s", folder, name);
    }
    return *path;
}

static void debug_info_find(struct debug_info *info, uint64_t address, enum source_detail detail,
                            source_frame_vec *frames)
{
    size_t number;

    if (!range_index_find(&info->index, address, &number)) {
        go_lines_find(&info->go, address, frames);
        return;
    }

    struct unit *unit = &info->units.items[number];
    if (detail == DETAIL_LINES && !unit->is_read)
        read_unit(info, unit);

    struct line_place own;
    const struct line_place *place = line_table_find(&unit->lines, address, &own) ? &own : NULL;
    const struct inlined_call *call = inline_tree_find(functions_of(info, unit), address);
    if (!place && !call)
        return;
    for (;; place = &call->place, call = call->caller) {
        vec_push(frames, (struct source_frame){.function = call ? call->callee : NULL,
                                               place ? file_path(info, unit, place->file) : NULL,
                                               place ? place->line : 0});
        if (!call)
            return;
    }
}

const struct debug_reader host_debug_reader = {
    .inflate_elf = compressed_elf_from_xz,
    .inflate_kernel_module = compressed_elf_open,
    .begin = debug_info_begin,
    .open = debug_info_open,
    .close = debug_info_close,
    .find = debug_info_find,
};
