#include "event/probe/probe_point.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "arch/frames.h"
#include "base/io/file.h"
#include "base/number.h"
#include "base/text.h"
#include "event/probe/return_probe.h"
#include "symbols/demangler.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/short_name.h"

#define RETURN_MARK "%return"

enum {
    /* The kernel takes 63 bytes, and this leaves room for __return and a number. */
    LONGEST_NAME = 48
};

struct point {
    const char *name; /* or NULL */
    const char *function;
    uint64_t offset;
    bool is_return;
    char *arguments; /* or NULL */
};

struct binary {
    const char *path;
    int fd;
    struct elf_image *image;
    VEC(struct elf_symbol) functions;
    struct probed_function probed;
};

static int binary_open(struct binary *binary, const char *path, struct error *err)
{
    static const unsigned tables[] = {SHT_SYMTAB, SHT_DYNSYM};
    struct elf_symbols symbols;
    struct elf_symbol symbol;

    *binary = (struct binary){.path = path, .fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    if (binary->fd < 0) {
        error_os(err, errno, "open %s", path);
        return error_remedy(err, "Give the path of the program or library on this board.");
    }

    int status = elf_image_open(binary->fd, path, &binary->image, err);

    for (size_t table = 0; !status && table < COUNT_OF(tables); table++) {
        elf_symbols_open(binary->image, tables[table], &symbols);
        for (size_t i = 0; i < symbols.count; i++) {
            if (!elf_symbols_get(&symbols, i, &symbol) || symbol.entry.st_shndx == SHN_UNDEF ||
                elf_symbols_is_obsolete(&symbols, i))
                continue;

            unsigned type = GELF_ST_TYPE(symbol.entry.st_info);

            if (type == STT_FUNC || type == STT_GNU_IFUNC)
                vec_push(&binary->functions, symbol);
        }
    }
    return status;
}

static void binary_close(struct binary *binary)
{
    function_exits_free(&binary->probed.exits);
    function_parts_close(&binary->probed.parts);
    vec_free(&binary->functions);
    elf_image_close(binary->image);
    file_close_at(&binary->fd);
}

static const char *demangled_name(const struct elf_symbol *symbol, struct arena *arena)
{
    AUTO_FREE struct buffer name = {0};

    demangle_append(&name, symbol->name);
    return arena_string(arena, buffer_text(&name));
}

static int refuse_function(const struct binary *binary, const char *function, struct error *err)
{
    struct suggestion suggestion = {.typed = function};

    vec_each (symbol, &binary->functions)
        suggestion_offer(&suggestion, symbol->name);
    error_set(err, ENOENT, "%s has no function %s", binary->path, function);
    if (suggestion.best)
        return error_remedy(err, "Did you mean %s?", suggestion.best);

    AUTO_FREE struct buffer path = {0};

    text_append_shell_word(&path, binary->path);
    return error_remedy(
        err,
        "It may be inlined, or the file stripped: then give the address that nm "
        "shows for the unstripped one, as 0x1234. `perch probe -x %s -F` lists them.",
        buffer_text(&path));
}

/* Sets *address, which includes the Thumb bit. */
static int find_function(const struct binary *binary, const char *function, uint64_t *address,
                         struct error *err)
{
    const struct elf_symbol *found = NULL, *rival = NULL;

    if (text_starts_with(function, "0x") && number_parse_u64(function, address))
        return 0;
    vec_each (symbol, &binary->functions) {
        if (strcmp(symbol->name, function) != 0 &&
            !short_name_matches_symbol(function, symbol->name))
            continue;
        /* The part that the compiler set aside is not entered by a call. */
        if (text_ends_with(symbol->name, ".cold") && strcmp(symbol->name, function) != 0)
            continue;
        if (found && found->address != symbol->address)
            rival = symbol;
        found = found ?: symbol;
    }
    if (!found)
        return refuse_function(binary, function, err);
    if (rival) {
        error_set(err, ENOTUNIQ, "more than one function is called %s", function);
        return error_remedy(err,
                            "Choose by symbol or by address, such as %s at %#" PRIx64
                            " or %s at %#" PRIx64 ".",
                            found->name, found->address, rival->name, rival->address);
    }
    if (GELF_ST_TYPE(found->entry.st_info) == STT_GNU_IFUNC) {
        error_set(err, ENOTSUP, "%s only picks one of several versions, once", function);
        return error_remedy(err,
                            "Probe the version that runs: `perch record` shows its name or place.");
    }
    *address = found->address;
    return 0;
}

/* The kernel accepts probes in Thumb or foreign code, but they never fire or they break it. */
static int check_code(const struct binary *binary, const char *function, uint64_t address,
                      struct error *err)
{
    const struct arch_ops *arch = binary->image->arch, *kernel = arch_running_kernel();

    if (arch != kernel) {
        error_set(err, ENOTSUP, "this %s kernel cannot probe %s, which is %s code", kernel->name,
                  binary->path, arch->name);
        return error_remedy(err,
                            "Build it for %s, count its calls with `perch calls`, or sample it "
                            "with `perch record -g`.",
                            kernel->name);
    }
    if (address & arch->mode_bits) {
        error_set(err, ENOTSUP, "%s is Thumb code, which the kernel cannot probe", function);
        return error_remedy(err, "`perch calls` counts and times it as it is. For a probe, build "
                                 "its file with -marm, or give the function "
                                 "__attribute__((target(\"arm\"))).");
    }
    return 0;
}

/* nm shows a Thumb function's address without its mode bit. Without symbols, the code tells. */
static uint64_t with_mode_of_function(const struct binary *binary, uint64_t address)
{
    uint64_t mode_bits = binary->image->arch->mode_bits;

    vec_each (symbol, &binary->functions) {
        if (address - (symbol->address & ~mode_bits) < symbol->entry.st_size)
            return address | (symbol->address & mode_bits);
    }

    const struct frame_ops *frames = binary->image->arch->frames;
    const struct elf_segment *segment = elf_image_segment_at(binary->image, address);
    struct code code;

    if (!frames->infer_mode || !segment ||
        !(code = elf_image_code_at(binary->image, segment->address)).bytes)
        return address;
    return address | frames->infer_mode(&code, (size_t)(address - segment->address));
}

static const char *path_for_kernel(const struct binary *binary, struct arena *arena)
{
    AUTO_FREE char *path = realpath(binary->path, NULL);

    /* The kernel's syntax has no quotes. */
    return path && !strpbrk(path, " \t\n#") ? arena_string(arena, path)
                                            : arena_format(arena, "/proc/self/fd/%d", binary->fd);
}

static int place_in_binary(struct binary *binary, const struct point *point, struct arena *arena,
                           struct probe *probe, struct error *err)
{
    uint64_t address = 0, offset;
    struct stat file = {0};
    int status = find_function(binary, point->function, &address, err);

    if (status ||
        (status = check_code(binary, point->function, with_mode_of_function(binary, address), err)))
        return status;

    uint64_t target = address + point->offset;

    if (!binary->image->has_code || !elf_image_offset_of(binary->image, target, &offset) ||
        !elf_image_segment_at(binary->image, target)->is_code)
        return error_set(err, ENXIO, "%s has no code at %#" PRIx64, binary->path, target);
    fstat(binary->fd, &file);
    binary->probed = (struct probed_function){.name = point->function,
                                              .path = path_for_kernel(binary, arena),
                                              .arguments = probe->arguments,
                                              .start = address,
                                              .file_identity = hash_mix(file.st_dev) + file.st_ino};
    function_parts_open(&binary->probed.parts, binary->image);
    if (function_lacks_instruction_at(&binary->probed.parts, target)) {
        error_set(err, EINVAL,
                  "no instruction of %s starts at %#" PRIx64
                  ", so a probe there would damage the program",
                  binary->path, target);
        return error_remedy(err, "Choose an address that `objdump -d` shows an instruction at.");
    }
    if (!point->offset)
        return probed_function_place(&binary->probed, arena, probe, err);
    probe->place = arena_format(arena, "%s:%#" PRIx64, binary->probed.path, offset);
    return 0;
}

/* A C++ name may have blanks between its brackets. An operator's bracket has no pair. */
static size_t first_word_length(const char *text)
{
    size_t length = 0, depth = 0;

    for (; text[length] && (depth || !strchr(" \t", text[length])); length++) {
        depth += text[length] == '<' || text[length] == '(';
        depth -= depth && (text[length] == '>' || text[length] == ')');
    }
    if (depth)
        return strcspn(text, " \t");
    return length +
           (length && text_starts_with(text + length - 1, ") const") ? strlen(" const") : 0);
}

static int parse_point(char *word, struct point *point, struct error *err)
{
    char *text = word + first_word_length(word);

    strsep(&text, " \t");

    char *equals = strchr(word, '=');

    if (equals) {
        *equals = '\0';
        point->name = word;
        word = equals + 1;
    }
    if (text_ends_with(word, RETURN_MARK)) {
        word[strlen(word) - strlen(RETURN_MARK)] = '\0';
        point->is_return = true;
    }

    char *plus = strrchr(word, '+');

    if (plus && number_parse_u64(plus + 1, &point->offset))
        *plus = '\0';
    point->function = word;
    point->arguments = text;
    if (!*word || strpbrk(word, "%\n#") || (point->name && !*point->name) ||
        (text && strpbrk(text, "\n#")))
        return error_usage(err, "a probe is [NAME=]FUNCTION[+OFFSET][%%return] [ARGUMENT...]");
    if (point->is_return && point->offset)
        return error_usage(err, "a return probe is on a whole function, with no offset");
    return 0;
}

/* $argN becomes its register: the kernel knows it only for kprobes, and not on 32-bit ARM. */
static int append_argument(const char *word, bool is_return, struct buffer *out, struct error *err)
{
    const struct arch_ops *arch = arch_running_kernel();
    const char *mark = strstr(word, "$arg");
    size_t count = 0;
    char *rest;

    if (!strpbrk(word, "%$@\\")) {
        error_usage(err, "'%s' is not an argument that a probe can fetch", word);
        return error_remedy(
            err, "Give $arg1, $retval or a register such as %%%s, perhaps as NAME=$arg1:s32.",
            arch->argument_registers[0]);
    }
    if (!is_return && strstr(word, "$retval"))
        return error_usage(err, "a function has no $retval yet at its entry: add %%return");
    if (!mark) {
        buffer_print(out, " %s%s", text_starts_with(word, "$retval") ? "retval=" : "", word);
        return 0;
    }

    unsigned long number = strtoul(mark + strlen("$arg"), &rest, 10);

    while (arch->argument_registers[count])
        count++;
    if (is_return)
        return error_usage(err, "a function's arguments are gone by its return: fetch $retval");
    if (!number || number > count)
        return error_usage(err, "on %s, registers hold only $arg1 to $arg%zu", arch->name, count);
    buffer_print(out, " ");
    if (!strchr(word, '='))
        buffer_print(out, "arg%lu=", number);
    buffer_print(out, "%.*s%%%s%s", (int)(mark - word), word, arch->argument_registers[number - 1],
                 rest);
    return 0;
}

static int translate_arguments(const struct point *point, struct arena *arena, struct probe *probe,
                               struct error *err)
{
    AUTO_FREE struct buffer out = {0};
    char *rest = point->arguments;
    int status = 0;

    for (const char *word; !status && (word = strsep(&rest, " \t"));)
        status = *word ? append_argument(word, point->is_return, &out, err) : 0;
    if (!out.size && point->is_return)
        buffer_print(&out, "retval=$retval");
    probe->arguments = arena_string(arena, text_trim(buffer_text(&out)));
    return status;
}

static const char *identifier(struct arena *arena, const char *prefix, const char *text, int length)
{
    char *name = arena_format(arena, "%s%s%.*s", prefix,
                              !*prefix && isdigit((unsigned char)*text) ? "at_" : "", length, text);

    for (char *letter = name; *letter; letter++)
        *letter = isalnum((unsigned char)*letter) ? *letter : '_';
    if (strlen(name) > LONGEST_NAME)
        name[LONGEST_NAME] = '\0';
    return name;
}

static int add_named(const struct point *point, const char *binary, bool may_number,
                     struct arena *arena, struct probe *probe, struct error *err)
{
    const char *file = binary ? path_name(binary) : "";
    const char *name = identifier(arena, "", point->name ?: point->function, LONGEST_NAME);

    if (!probe->group)
        probe->group =
            identifier(arena, binary ? "probe_" : "probe", file, (int)strcspn(file, ".-"));
    if (point->offset && !point->name)
        name = arena_format(arena, "%s_%" PRIu64, name, point->offset);
    if (point->is_return)
        name = arena_format(arena, "%s__return", name);
    probe->name = name;

    int status = probes_add(probe, err);

    for (unsigned number = 2; may_number && status == -EEXIST && number < 1000; number++) {
        probe->name = arena_format(arena, "%s_%u", name, number);
        status = probes_add(probe, err);
    }
    return status;
}

/* The kernel takes any NAME:NAME, as a function of a module that is yet to be loaded. */
static int place_in_kernel(const struct point *point, struct arena *arena, struct probe *probe,
                           struct error *err)
{
    const char *colon = strchr(point->function, ':');

    if (colon && access(arena_format(arena, "/sys/module/%.*s", (int)(colon - point->function),
                                     point->function),
                        F_OK) != 0) {
        error_set(err, ENOENT, "%s is not a function of a loaded module", point->function);
        return error_remedy(err, "Give FUNCTION, MODULE:FUNCTION or FUNCTION+OFFSET. Source "
                                 "lines cannot be probed.");
    }
    probe->place = point->offset
                       ? arena_format(arena, "%s+%" PRIu64, point->function, point->offset)
                       : point->function;
    return 0;
}

int probe_point_add(struct probe_group *group, const char *path, const char *text,
                    struct arena *arena, struct probe *probe, struct error *err)
{
    struct point point = {.is_return = probe->is_return};
    AUTO_FREE_WITH(binary_close) struct binary binary = {.fd = -1};
    int status = parse_point(text_trim(arena_string(arena, text)), &point, err)
                     ?: translate_arguments(&point, arena, probe, err) ?: tracefs_find(err);

    if (status)
        return status;
    probe->is_user = path;
    probe->is_return = point.is_return;
    status = path ? binary_open(&binary, path, err) : place_in_kernel(&point, arena, probe, err);
    if (!status && binary.image)
        status = place_in_binary(&binary, &point, arena, probe, err);
    if (!status && group) {
        status = probe_group_open(group, err);
        probe->group = group->name;
    }
    status = status ?: add_named(&point, path, group, arena, probe, err);
    if (!status && binary.probed.exits.own.count)
        status = probed_function_add_exits(&binary.probed, probe, arena, err);
    return status;
}

int probe_point_list(struct arena *arena, probe_vec *probes, struct error *err)
{
    const struct probe *last = NULL;
    AUTO_FREE probe_vec places = {0};
    int status = probes_list(arena, &places, err);

    vec_each (place, &places) {
        if (probe_is_companion(place) ||
            (last && !strcmp(last->group, place->group) && !strcmp(last->name, place->name)))
            continue;
        place->is_return |= strstr(place->arguments, " " PROBE_FIELD_EXIT) != NULL;
        last = place;
        vec_push(probes, *place);
    }
    return status;
}

const char *probe_point_arguments(const struct probe *probe, struct arena *arena)
{
    const char *ours = strstr(probe->arguments, PROBE_FIELD_STACK);

    return ours ? text_trim(arena_copy(arena, probe->arguments, (size_t)(ours - probe->arguments)))
                : probe->arguments;
}

const char *probe_point_function(const struct probe *probe, struct arena *arena)
{
    char *path = arena_string(arena, probe->place);
    char *colon = strrchr(path, ':');
    bool is_on_function = strstr(probe->arguments, PROBE_FIELD_STACK);
    AUTO_FREE_WITH(binary_close) struct binary binary = {.fd = -1};
    struct error ignored;
    uint64_t address;

    /* A descriptor's number meant something only to the process that added the probe. */
    if (!colon || text_starts_with(path, "/proc/self/"))
        return NULL;
    *colon = '\0';
    if (binary_open(&binary, path, &ignored) != 0 ||
        !elf_image_address_of(binary.image, strtoull(colon + 1, NULL, 0), &address))
        return NULL;

    const struct elf_symbol *found =
        vec_find(symbol, &binary.functions,
                 symbol->address == address ||
                     (is_on_function && address - symbol->address < symbol->entry.st_size));
    return found ? demangled_name(found, arena) : NULL;
}

int probe_point_functions(const char *path, struct arena *arena, string_vec *names,
                          struct error *err)
{
    AUTO_FREE_WITH(binary_close) struct binary binary = {.fd = -1};
    int status = binary_open(&binary, path, err);

    vec_each (symbol, &binary.functions)
        vec_push(names, demangled_name(symbol, arena));
    return status;
}
