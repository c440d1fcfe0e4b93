#include "record/processes/tracker.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/io/file.h"
#include "base/text.h"
#include "capture/code_memory.h"
#include "kernel/proc/vdso.h"
#include "kernel/sysfs.h"
#include "symbols/running_kernel.h"

/* No file has this hash, so none that only has the same name is taken for the module. */
#define UNREAD_CODE_HASH 1
#define ANONYMOUS_PATH "//anon"

int tracker_open(struct tracker *tracker, struct unwinder *unwinder, size_t copy_budget,
                 struct error *err)
{
    tracker->held = (struct held_files){
        .files = &tracker->files, .symbolizer = tracker->symbolizer, .unwinder = unwinder};
    return mapped_files_open(&tracker->files, copy_budget, err);
}

void tracker_close(struct tracker *tracker)
{
    mapped_files_close(&tracker->files);
    held_files_free(&tracker->held);
    map_free(&tracker->fingerprints);
    buffer_free(&tracker->path);
    buffer_free(&tracker->moved_path);
}

static void identify_file(struct tracker *tracker, struct record *record, uint64_t request)
{
    struct record_mapping *mapping = &record->mapping;
    struct elf_image *image;
    struct mapped_file *file = mapped_files_take(
        &tracker->files, request ?: mapped_files_request(&tracker->files, record->tid, mapping, 0),
        &image);

    /* A JIT may keep its code in a memfd or a file. Its names are in the perf map all the same. */
    if (file ? !file->is_elf && mapping->flags & MAP_SHARED : code_memory_is_heap(mapping)) {
        *mapping = (struct record_mapping){.start = mapping->start,
                                           .length = mapping->length,
                                           .path = ANONYMOUS_PATH,
                                           .protection = mapping->protection};
        return;
    }
    mapping->inode = file ? file->identity : mapped_files_key(mapping);
    mapping->inode_generation = mapping->device_major = mapping->device_minor = 0;
    if (file)
        mapping->build_id = file->build_id;
    tracker->path.size = 0;
    buffer_put(&tracker->path, mapping->path, maps_path_length(mapping->path));
    mapping->path = buffer_text(&tracker->path);

    struct module *module = machine_module_of(tracker->machine, record);

    if (!file || (image && !held_files_adopt(&tracker->held, module, file, image)))
        module->code_hash = module->build_id.size ? 0 : UNREAD_CODE_HASH;
}

static void identify_vdso(struct tracker *tracker, struct record *record)
{
    struct record_mapping *mapping = &record->mapping;
    struct build_id *id = &tracker->vdso_ids[mapping->start <= UINT32_MAX];
    struct elf_image *image;
    struct buffer bytes = {0};
    struct error ignored;

    mapping->build_id = *id;
    if (id->size || !vdso_read(record->tid, mapping->start, mapping->length, &bytes) ||
        elf_image_from_memory(bytes.bytes, bytes.size, mapping->path, &image, &ignored) != 0) {
        buffer_free(&bytes);
        return;
    }
    mapping->build_id = *id = image->build_id;

    struct module *module = machine_module_of(tracker->machine, record);

    buffer_free(&module->image);
    module->image = bytes;
    symbolizer_adopt(tracker->symbolizer, module, image);
}

static struct record_mapping mapping_from(const struct maps_entry *entry)
{
    return (struct record_mapping){
        .start = entry->start,
        .length = entry->end - entry->start,
        .file_offset = entry->file_offset,
        .path = entry->path[0] ? entry->path : ANONYMOUS_PATH,
        .device_major = entry->device_major,
        .device_minor = entry->device_minor,
        .inode = entry->inode,
        .protection = entry->protection,
        .flags = entry->flags,
    };
}

/*
 * A process may move a file's code to other memory at the same address, such as huge pages. This
 * rewrites such a record as a mapping of the file. It asks /proc, since the kernel reports no
 * munmap: the record may also be of new code where a library was unloaded.
 */
static bool restore_moved_code(struct tracker *tracker, struct record *record)
{
    AUTO_FREE_WITH(maps_list_free) struct maps_list code = {0};
    struct record_mapping *mapping = &record->mapping;

    if (!record_in_kernel(record) &&
        code_memory_replaced_file(machine_thread(tracker->machine, record->pid, record->tid)->space,
                                  mapping))
        maps_list_code(record->tid, UINT64_MAX, &code);

    const struct maps_entry *entry = vec_find(each, &code.entries,
                                              each->is_copy && each->end > mapping->start &&
                                                  each->start < mapping->start + mapping->length);

    if (!entry)
        return false;
    tracker->moved_path.size = 0;
    buffer_put_text(&tracker->moved_path, entry->path);
    *mapping = mapping_from(entry);
    mapping->path = buffer_text(&tracker->moved_path);
    return true;
}

int tracker_apply(struct tracker *tracker, struct record *record, uint64_t request,
                  struct error *err)
{
    if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) {
        enum module_kind kind = module_kind_of(record->mapping.path, record_in_kernel(record));

        if (record->type == PERF_RECORD_MMAP)
            record->mapping.protection = PROT_READ | PROT_EXEC;
        record->type = PERF_RECORD_MMAP2;

        struct record original = *record;

        if (kind == MODULE_FILE)
            identify_file(tracker, record, request);
        else if (kind == MODULE_VDSO)
            identify_vdso(tracker, record);
        if (restore_moved_code(tracker, &original)) {
            *record = original;
            identify_file(tracker, record, 0);
        }
    }
    return machine_apply(tracker->machine, record, err);
}

/* If this exceeds a limit of the machine, the kernel's next record does too, and reports it. */
void tracker_synthesize(struct tracker *tracker, struct record record)
{
    struct error ignored;

    tracker_apply(tracker, &record, 0, &ignored);
    if (tracker->announce)
        tracker->announce(tracker->context, &record);
}

static void map_in_kernel(struct tracker *tracker, struct record_mapping mapping)
{
    tracker_synthesize(tracker, (struct record){.type = PERF_RECORD_MMAP2,
                                                .misc = PERF_RECORD_MISC_KERNEL,
                                                .pid = -1,
                                                .mapping = mapping});
}

DEFINE_ORDER(compare_starts, struct record_mapping, start, SMALLEST_FIRST)

static void add_kernel_modules(struct tracker *tracker)
{
    AUTO_FCLOSE FILE *list = fopen("/proc/modules", "re");
    AUTO_FREE VEC(struct record_mapping) modules = {0};
    char line[4096], name[64];

    while (list && fgets(line, sizeof(line), list)) {
        struct record_mapping mapping = {0};

        if (sscanf(line, "%63s %" SCNu64 " %*s %*s %*s %" SCNx64, name, &mapping.length,
                   &mapping.start) != 3 ||
            !mapping.start)
            continue;
        mapping.path = arena_format(&tracker->capture->arena, "[%s]", name);
        mapping.build_id = running_kernel_build_id(name);
        vec_push(&modules, mapping);
    }

    /* Since Linux 6.4 the size includes data that lies elsewhere: the next module overrides it. */
    vec_sort(&modules, compare_starts);
    vec_each (mapping, &modules)
        map_in_kernel(tracker, *mapping);
}

void tracker_add_kernel(struct tracker *tracker, bool wants_names)
{
    struct record_mapping mapping = {.build_id = running_kernel_build_id(NULL)};
    const char *anchor;
    struct error hidden;

    if (running_kernel_anchor(&anchor, &mapping.start, &hidden) == 0) {
        mapping.file_offset = mapping.start;
        mapping.length = UINT64_MAX - mapping.start;
    } else if (wants_names) {
        capture_add_fact(tracker->capture, FACT_KERNEL_NAMES_HIDDEN, "%s. %s", hidden.cause,
                         hidden.remedy);
    }

    AUTO_FREE char *path = string_format("%s%s", KERNEL_PATH, anchor ?: "_text");

    mapping.path = path;
    map_in_kernel(tracker, mapping);
    if (wants_names && mapping.start)
        add_kernel_modules(tracker);
}

void tracker_add_thread(struct tracker *tracker, int pid, int tid)
{
    const struct thread *known = map_get(&tracker->machine->threads, (uint32_t)tid);
    struct record record = {.type = PERF_RECORD_COMM, .pid = pid, .tid = tid};
    AUTO_FREE struct buffer name = {0};

    if (!sysfs_read_all("", &name, "/proc/%d/task/%d/comm", pid, tid) || !name.size)
        return;
    name.size--; /* the newline */
    record.comm = buffer_text(&name);
    if (!known || known->pid != pid || strcmp(known->comm, record.comm) != 0)
        tracker_synthesize(tracker, record);
}

static bool is_known(const struct thread *thread, const struct maps_entry *entry)
{
    const struct mapping *known = address_space_find(thread->space, entry->start);

    if (!known || known->end < entry->end)
        return false;
    return known->module->kind == MODULE_FILE
               ? known->offset - known->start == entry->file_offset - entry->start &&
                     strlen(known->module->path) == maps_path_length(entry->path) &&
                     text_starts_with(entry->path, known->module->path)
               : known->module->kind == module_kind_of(entry->path, false);
}

void tracker_add_mapping(struct tracker *tracker, int pid, int tid, const struct maps_entry *entry)
{
    struct record record = {
        .type = PERF_RECORD_MMAP2,
        .misc = PERF_RECORD_MISC_USER,
        .pid = pid,
        .tid = tid,
        .mapping = mapping_from(entry),
    };

    if (!is_known(machine_thread(tracker->machine, pid, tid), entry))
        tracker_synthesize(tracker, record);
}

void tracker_add_mappings(struct tracker *tracker, int pid, int tid)
{
    AUTO_FREE_WITH(maps_list_free) struct maps_list code = {0};

    maps_list_code(tid, UINT64_MAX, &code);
    vec_each (entry, &code.entries)
        tracker_add_mapping(tracker, pid, tid, entry);
}
