#include "event/probe/return_probe.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/io/file.h"
#include "base/map.h"
#include "event/probe/needed_libraries.h"

#define RESULT "$retval"

static const char *place_in(const struct elf_image *image, const char *path, uint64_t address,
                            struct arena *arena)
{
    uint64_t offset = 0;

    elf_image_offset_of(image, address, &offset);
    return arena_format(arena, "%s:%#" PRIx64, path, offset);
}

static const char *fetch_of(struct stack_slot slot, const char *otherwise, struct arena *arena)
{
    return slot.base ? arena_format(arena, "%+" PRId32 "(%s)", slot.offset, slot.base) : otherwise;
}

/* The user's arguments, then those that say which call this is. */
static const char *call_arguments(struct probed_function *function, const char *stack_pointer,
                                  struct arena *arena)
{
    struct function_parts *parts = &function->parts;
    const char *text = function->arguments, *goroutine = parts->ops->goroutine;
    uint32_t number = (uint32_t)hash_mix(hash_mix(function->file_identity) + function->start);

    for (const char *mark; (mark = strstr(text, RESULT));)
        text = arena_format(arena, "%.*s%s%s", (int)(mark - text), text, parts->ops->result,
                            mark + strlen(RESULT));
    text = arena_format(arena, "%s%s" PROBE_FIELD_STACK "%" PRIx32 "=%s", text, *text ? " " : "",
                        number ?: 1, stack_pointer);

    /* A goroutine's `g` starts with the bottom and the top of its stack. */
    if (function_is_go(parts, function->start))
        text =
            arena_format(arena, "%s " PROBE_FIELD_GOROUTINE "=%s " PROBE_FIELD_STACK_TOP "=+%u(%s)",
                         text, goroutine, parts->image->arch->word_size, goroutine);
    return text;
}

/* A wrong guess at the library does no harm: its hits then match no call. */
static void add_library_returns(const char *path, const struct arch_ops *arch,
                                struct function_exits *exits, struct arena *arena)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    size_t first = exits->auxiliary.count;
    struct function_parts parts = {0};
    struct elf_image *image = NULL;
    struct error ignored;

    if (fd >= 0 && elf_image_open(fd, path, &image, &ignored) == 0 && image->arch == arch) {
        function_parts_open(&parts, image);
        vec_each (name, &exits->imports) {
            uint64_t start = function_exported_as(&parts, *name);

            if (start)
                function_callee_returns(&parts, start, &exits->auxiliary);
        }
    }
    for (size_t i = first; i < exits->auxiliary.count; i++)
        exits->auxiliary.items[i].library_place =
            place_in(image, path, exits->auxiliary.items[i].probed.address, arena);
    function_parts_close(&parts);
    elf_image_close(image);
}

static int find_exits(struct probed_function *function, struct arena *arena, struct error *err)
{
    struct function_exits *exits = &function->exits;
    const char *obstacle = function_exits_find(&function->parts, function->start, exits);
    AUTO_FREE string_vec libraries = {0};

    if (obstacle) {
        error_set(err, ENOTSUP, "cannot find where %s returns: %s", function->name, obstacle);
        return error_remedy(err,
                            "Use a file that is not stripped, or probe the function's caller. With "
                            "FUNCTION+OFFSET you can probe a return that `objdump -d` shows.");
    }
    if (!exits->own.count) {
        error_set(err, ENOTSUP, "%s has no instruction that returns", function->name);
        return error_remedy(err, "Probe its entry alone.");
    }
    if (exits->misses_some)
        warning_print("%s has a conditional tail call. Calls that leave by it are timed, but do "
                      "not count as hits of the return probe.",
                      function->name);
    if (exits->imports.count)
        needed_libraries(function->parts.image, arena, &libraries);
    vec_each (path, &libraries)
        add_library_returns(*path, function->parts.image->arch, exits, arena);
    return 0;
}

static void place_exit(struct probed_function *function, const struct function_exit *exit,
                       struct arena *arena, struct probe *probe)
{
    const struct probing_ops *ops = function->parts.ops;
    const struct probed_instruction *is = &exit->probed.is;
    const char *caller = exit->is_return_site ? ops->program_counter : ops->return_address;

    probe->place =
        exit->library_place
            ?: place_in(function->parts.image, function->path, exit->probed.address, arena);
    probe->arguments = arena_format(
        arena,
        probes_share_events() ? "%s " PROBE_FIELD_CALLER "=%s:u32 " PROBE_FIELD_EXIT "=\\%u:u32"
                              : "%s " PROBE_FIELD_CALLER "=%s:u32 " PROBE_FIELD_EXIT "%u=%%sp:u8",
        call_arguments(function, fetch_of(is->stack_pointer, "%sp", arena), arena),
        fetch_of(is->return_address, caller, arena),
        probe_exit_code(exit->place, is->stack_pointer.base ? 0 : is->popped));
}

int probed_function_place(struct probed_function *function, struct arena *arena,
                          struct probe *probe, struct error *err)
{
    if (!probe->is_return) {
        probe->place = place_in(function->parts.image, function->path,
                                function_entry(&function->parts, function->start), arena);
        probe->arguments = call_arguments(function, "%sp", arena);
        return 0;
    }

    int status = find_exits(function, arena, err);

    if (!status)
        place_exit(function, function->exits.own.items, arena, probe);
    return status;
}

/* Probes the `own` exits after the first, or all the `auxiliary` ones. */
static int add_list(struct probed_function *function, enum probe_companion kind,
                    const struct probe *first, struct arena *arena, struct error *err)
{
    const exit_vec *exits =
        kind == COMPANION_EXIT ? &function->exits.own : &function->exits.auxiliary;
    bool is_shared = probes_share_events();
    unsigned count = 0;
    int status = 0;

    for (size_t i = kind == COMPANION_EXIT; !status && i < exits->count; i++) {
        struct probe probe = is_shared && kind == COMPANION_EXIT
                                 ? *first
                                 : probe_companion(first, kind, is_shared ? 0 : count, arena);

        place_exit(function, &exits->items[i], arena, &probe);
        status = probes_add_place(&probe, err);
        count += !status;

        /* Two imports may share a return, and a library may be on a file system without probes. */
        status = exits->items[i].library_place ? 0 : status;
    }
    return status;
}

int probed_function_add_exits(struct probed_function *function, const struct probe *first,
                              struct arena *arena, struct error *err)
{
    struct error ignored;
    int status = add_list(function, COMPANION_EXIT, first, arena, err)
                     ?: add_list(function, COMPANION_TAIL, first, arena, err);

    if (status)
        probes_delete(first, &ignored);
    return status;
}
