/* An ELF file: its names, PLT stubs, unwind ranges, lines, inlined calls, exits and patches. */
#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/io/file.h"
#include "base/text.h"
#include "event/probe/function_exits.h"
#include "feature/calls/board/patch_plan.h"
#include "symbols/demangler.h"
#include "symbols/elf/elf_names.h"
#include "symbols/files/file_search.h"

enum {
    SEGMENTS_TRIED = 8,
    PLACES_IN_SEGMENT = 96,
    FUNCTIONS_TRIED = 16,
};

struct reading {
    struct elf_names names;
    struct debug_info *debug_info;
    source_frame_vec frames;
    struct buffer text; /* so that every string is read to its end */
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void name_place(struct reading *reading, uint64_t address)
{
    struct carried_symbol symbol;

    reading->text.size = reading->frames.count = 0;
    if (elf_names_find(&reading->names, address, &symbol))
        demangle_append(&reading->text, symbol.name);
    if (reading->debug_info)
        host_debug_reader.find(reading->debug_info, address, DETAIL_LINES, &reading->frames);
    vec_each (frame, &reading->frames) {
        demangle_append(&reading->text, frame->function ?: "");
        text_append(&reading->text, frame->file ?: "");
    }
}

static void name_places(struct elf_image *image)
{
    struct symbol_sources sources = {.is_live = true};
    struct capture capture = {0};
    struct module_files files = {.binary = image->has_code ? image : NULL, .debug = image};
    struct file_search search = {.capture = &capture, .sources = &sources};
    struct reading reading = {.names = {.files = &files, .debug_reader = &host_debug_reader},
                              .debug_info = host_debug_reader.open(&files, &search, NULL)};

    elf_image_code_hash(image);
    for (size_t i = 0; i < MIN(image->segments.count, SEGMENTS_TRIED); i++) {
        const struct elf_segment *segment = &image->segments.items[i];

        for (uint64_t place = 0; segment->is_code && place < PLACES_IN_SEGMENT; place++)
            name_place(&reading, segment->address + segment->size / PLACES_IN_SEGMENT * place);
    }
    if (reading.debug_info)
        host_debug_reader.close(reading.debug_info);
    elf_names_free(&reading.names);
    vec_free(&reading.frames);
    buffer_free(&reading.text);
    file_search_free(&search);
    module_files_free(&files);
}

static void find_exits(const struct elf_image *image)
{
    struct function_parts parts;
    struct function_exits exits;

    function_parts_open(&parts, image);
    for (size_t i = 0; i <= MIN(parts.symbols.entries.count, FUNCTIONS_TRIED); i++) {
        uint64_t start = i ? parts.symbols.entries.items[i - 1].start : image->entry;

        function_entry(&parts, start);
        function_exits_find(&parts, start, &exits);
        function_exits_free(&exits);
    }
    function_parts_close(&parts);
}

static void plan_patches(const struct elf_image *image, const struct elf_segment *segment)
{
    struct code_map map = {.binary = image,
                           .ops = image->arch->hooking->patching,
                           .code = elf_image_code_at(image, segment->address),
                           .address = segment->address,
                           .globs = &(string_vec){0},
                           .wants_all = true};
    struct patch_plan plan = {.map = &map, .address = 0x100000, .is_timed = true, .row_limit = 999};
    struct patch_set set = {0};

    function_list_read(&map, NULL, NULL);
    code_scan_run(&map);
    patch_plan_make(&plan);
    patch_stubs_write(&plan, 0x10000, &set);
    buffer_free(&set.stubs);
    vec_free(&set.jumps);
    vec_free(&set.moves);
    patch_plan_free(&plan);
    code_map_free(&map);
}

/* DWARF is read through the file's path, so the bytes go to a file in the working folder. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char path[] = "fuzz-elf-XXXXXX";
    int fd = mkostemp(path, O_CLOEXEC);
    struct elf_image *image;
    struct error err;

    if (fd < 0 || file_write_all(fd, data, size))
        abort();
    if (elf_image_open(fd, path, &image, &err) == 0) {
        const struct elf_segment *code = vec_find(each, &image->segments, each->is_code);

        if (code && image->arch && elf_image_code_at(image, code->address).size)
            plan_patches(image, code);
        find_exits(image);
        name_places(image);
    }
    close(fd);
    unlink(path);
    return 0;
}
