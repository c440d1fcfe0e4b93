/*
 * Which file each descriptor of a process refers to, at one moment of a trace. A file gets a number
 * (an index in a file_list, not a descriptor) at its first use, and may get its name later.
 */
#pragma once

#include <fcntl.h>

#include "base/intern.h"

enum {
    NO_FILE = 0
};

struct traced_file {
    const char *name; /* not clean text; NULL while unknown; equal names are one pointer */
    bool is_vague;    /* such as "TCP socket", so a better name may replace it */
};

/* A zeroed one is empty. */
struct file_list {
    VEC(struct traced_file) files; /* by number */
    struct intern names;
    VEC(uint32_t) file_by_name; /* by id in `names` */
    VEC(struct late_name) late_names;
};

/*
 * Returns the number of the file called `name`. Adding the same name again returns the same number,
 * but a NULL or vague `name` always gets a new one.
 */
uint32_t file_list_add(struct file_list *list, const char *name, bool is_vague);

/*
 * Sets the name of a file whose name is unknown or vague, and leaves any other file alone. A `name`
 * of the form "socket:[N]" is itself vague, so it is used only if the file has no name.
 */
void file_list_set_name(struct file_list *list, uint32_t file, const char *name, uint64_t time);

/* For lost events: drops the names that file_list_set_name gave at or after `time`. */
void file_list_forget_names(struct file_list *list, uint64_t time);

/* NULL if the name is unknown, and for NO_FILE. A name lives as long as the list. */
const char *file_list_name_of(const struct file_list *list, uint32_t file);
void file_list_free(struct file_list *list);

struct descriptor {
    uint32_t file;      /* NO_FILE if closed, forgotten or not yet used */
    bool survives_exec; /* FD_CLOEXEC is known to be clear */
    bool is_changing;   /* a call that closes or replaces it is under way */
    uint64_t changed_ns;
};

/* Threads share one. The descriptor AT_FDCWD stands for the current folder. */
struct descriptor_table {
    struct map descriptors;
    struct descriptor *low[16]; /* a cache of descriptors 0 to 15 */
    size_t users;
    uint64_t forgotten_ns; /* the time of its creation, or of the last descriptor_table_forget */
    /*
     * Set if the threads that share this table may not be those that share the current folder, as
     * when a clone has only one of CLONE_FILES and CLONE_FS. AT_FDCWD is then not tracked.
     */
    bool has_foreign_folder;
};

/*
 * Pass the result to descriptor_table_use. Unless `model` is NULL, copies its descriptors that have
 * not changed since `time`. With `is_for_exec`, copies only AT_FDCWD and those that survive exec.
 */
struct descriptor_table *descriptor_table_create(const struct descriptor_table *model,
                                                 uint64_t time, bool is_for_exec);

/* Makes *user a counted reference to `table`, and releases the old one. Either may be NULL. */
void descriptor_table_use(struct descriptor_table **user, struct descriptor_table *table);

/* Adds a zeroed descriptor if `fd` is new. The pointer lives as long as the table. */
struct descriptor *descriptor_table_get(struct descriptor_table *table, int32_t fd);

/* Zeroes descriptors `first` to `last`, inclusive. AT_FDCWD counts as (uint32_t)AT_FDCWD. */
void descriptor_table_forget(struct descriptor_table *table, uint32_t first, uint32_t last,
                             uint64_t time);
