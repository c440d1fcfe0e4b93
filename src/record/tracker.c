#include "record/tracker.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>

#include "kernel/sysfs.h"
#include "kernel/vdso.h"
#include "symbols/running_kernel.h"

/* No file has this hash, so none that only has the same name is taken for the module. */
#define UNREAD_CODE_HASH 1

void tracker_init(struct tracker *tracker)
{
    mapped_files_init(&tracker->files);
}

void tracker_free(struct tracker *tracker)
{
    mapped_files_free(&tracker->files);
    buffer_free(&tracker->path);
}

static void identify_file(struct tracker *tracker, struct record *record, struct mapped_file *file)
{
    struct record_mapping *mapping = &record->mapping;
    struct maps_entry entry = {
        .start = mapping->start,
        .end = mapping->start + mapping->length,
        .inode = mapping->inode,
        .device_major = mapping->device_major,
        .device_minor = mapping->device_minor,
        .path = mapping->path,
    };

    if (!file)
        file = mapped_files_open(&tracker->files, record->tid, &entry);
    mapping->inode = file ? file->identity : mapped_files_key(&entry);
    mapping->inode_generation = mapping->device_major = mapping->device_minor = 0;
    if (file)
        mapping->build_id = file->build_id;
    tracker->path.size = 0;
    buffer_put(&tracker->path, entry.path, maps_path_length(entry.path));
    mapping->path = buffer_text(&tracker->path);

    struct module *module = machine_module_of(tracker->machine, record);

    if (!file) {
        module->code_hash = UNREAD_CODE_HASH;
    } else if (file->image) {
        symbolizer_adopt(tracker->symbolizer, module, file->image);
        file->image = NULL;
    }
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

int tracker_apply(struct tracker *tracker, struct record *record, struct mapped_file *file,
                  struct error *err)
{
    if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) {
        enum module_kind kind = module_kind_of(record->mapping.path, record_in_kernel(record));

        if (record->type == PERF_RECORD_MMAP)
            record->mapping.protection = PROT_READ | PROT_EXEC;
        record->type = PERF_RECORD_MMAP2;
        if (kind == MODULE_FILE)
            identify_file(tracker, record, file);
        else if (kind == MODULE_VDSO)
            identify_vdso(tracker, record);
    }
    return machine_apply(tracker->machine, record, err);
}

/* A limit that this passes is met again, and reported, at the next record. */
static void apply_made_up(struct tracker *tracker, struct record *record)
{
    struct error ignored;

    tracker_apply(tracker, record, NULL, &ignored);
}

static void map_in_kernel(struct tracker *tracker, struct record_mapping mapping)
{
    struct record record = {
        .type = PERF_RECORD_MMAP2, .misc = PERF_RECORD_MISC_KERNEL, .pid = -1, .mapping = mapping};

    apply_made_up(tracker, &record);
}

static int compare_starts(const void *left, const void *right)
{
    return COMPARE(((const struct record_mapping *)left)->start,
                   ((const struct record_mapping *)right)->start);
}

static void add_kernel_modules(struct tracker *tracker)
{
    FILE *list = fopen("/proc/modules", "re");
    VEC(struct record_mapping) modules = {0};
    char line[4096], name[64];

    if (!list)
        return;
    while (fgets(line, sizeof(line), list)) {
        struct record_mapping mapping = {0};

        if (sscanf(line, "%63s %" SCNu64 " %*s %*s %*s %" SCNx64, name, &mapping.length,
                   &mapping.start) != 3 ||
            !mapping.start)
            continue;
        mapping.path = arena_format(&tracker->capture->arena, "[%s]", name);
        mapping.build_id = running_kernel_build_id(name);
        vec_push(&modules, mapping);
    }
    fclose(list);

    /* Since Linux 6.4 the size includes data that lies elsewhere: the next module overrides it. */
    vec_sort(&modules, compare_starts);
    vec_each (mapping, &modules)
        map_in_kernel(tracker, *mapping);
    vec_free(&modules);
}

void tracker_add_kernel(struct tracker *tracker, bool wants_names)
{
    struct record_mapping mapping = {.build_id = running_kernel_build_id(NULL)};
    const char *anchor = "_text";
    struct error hidden;

    if (running_kernel_anchor(&anchor, &mapping.start, &hidden) == 0) {
        mapping.file_offset = mapping.start;
        mapping.length = UINT64_MAX - mapping.start;
    } else if (wants_names) {
        capture_add_fact(tracker->capture, FACT_KERNEL_NAMES_HIDDEN, "%s. %s", hidden.cause,
                         hidden.remedy);
    }

    AUTO_FREE char *path = string_format("%s%s", KERNEL_PATH, anchor);

    mapping.path = path;
    map_in_kernel(tracker, mapping);
    if (!wants_names || !mapping.start)
        return;

    /* This takes a tenth of a second or more: better now than with the rings filling. */
    if (!tracker->is_urgent)
        symbolizer_load_running_kernel(tracker->symbolizer, &hidden);
    add_kernel_modules(tracker);
}

void tracker_name_thread(struct tracker *tracker, int pid, int tid, const char *name)
{
    struct record record = {.type = PERF_RECORD_COMM, .pid = pid, .tid = tid, .comm = name};

    apply_made_up(tracker, &record);
}

void tracker_add_thread(struct tracker *tracker, int pid, int tid)
{
    struct buffer name = {0};

    if (sysfs_read_all("", &name, "/proc/%d/task/%d/comm", pid, tid) && name.size) {
        name.size--; /* the newline */
        tracker_name_thread(tracker, pid, tid, buffer_text(&name));
    }
    buffer_free(&name);
}

struct mapping_scan {
    struct tracker *tracker;
    int pid, tid;
};

static void add_mapping(void *context, const struct maps_entry *entry)
{
    const struct mapping_scan *scan = context;
    struct record record = {
        .type = PERF_RECORD_MMAP2,
        .misc = PERF_RECORD_MISC_USER,
        .pid = scan->pid,
        .tid = scan->tid,
        .mapping = {.start = entry->start,
                    .length = entry->end - entry->start,
                    .file_offset = entry->file_offset,
                    .path = entry->path[0] ? entry->path : "//anon",
                    .device_major = entry->device_major,
                    .device_minor = entry->device_minor,
                    .inode = entry->inode,
                    .protection = entry->protection,
                    .flags = entry->flags},
    };

    if (entry->protection & PROT_EXEC)
        apply_made_up(scan->tracker, &record);
}

void tracker_add_mappings(struct tracker *tracker, int pid, int tid)
{
    maps_each(tid, add_mapping, &(struct mapping_scan){tracker, pid, tid});
}
