#include "feature/watch/incident_store.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <time.h>
#include <unistd.h>

#include "base/io/file.h"
#include "base/number.h"
#include "feature/watch/watch_log.h"
#include "kernel/proc/procfs.h"
#include "kernel/storage.h"
#include "kernel/sysfs.h"

#define SMALLEST_ROOM (SMALLEST_STORE / 4)

struct stored_file {
    uint64_t number;
    uint64_t size;
    char name[80];
    int stem_length;
};

typedef VEC(struct stored_file) file_vec;

/* Creates the folder if it is missing. */
static int open_folder(const char *path, DIR **folder, struct error *err)
{
    file_make_parents(path, 0755);
    if (mkdir(path, 0700) != 0 && errno != EEXIST)
        return error_os(err, errno, "create the folder %s", path);
    if (access(path, W_OK | X_OK) != 0)
        return error_os(err, errno, "write in %s", path);
    *folder = opendir(path);
    return *folder ? 0 : error_os(err, errno, "open the folder %s", path);
}

int incident_store_open(struct incident_store *store, struct error *err)
{
    int status = open_folder(store->path, &store->lock, err);

    if (status)
        return status;
    if (flock(dirfd(store->lock), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        error_set(err, EBUSY, "another watch keeps its incidents in %s", store->path);
        return error_remedy(err, "Give each watch its own --dir.");
    }
    if (storage_is_in_ram(store->path))
        watch_log(LOG_WARNING,
                  "%s is in RAM: incidents take up to %s of memory, and a reboot loses them",
                  store->path, format_size(store->max_total).text);
    return 0;
}

void incident_store_close(struct incident_store *store)
{
    if (store->lock)
        closedir(store->lock);
}

/* Only a name that we could have made, to the letter, is ours to delete. */
static bool parse_name(const char *name, struct stored_file *file)
{
    char number[16], date[9], clock[7], boot[9];
    int end = 0;

    if (sscanf(name, "perch-%15[0-9]-%8[0-9]T%6[0-9]Z-%8[0-9a-f]%n", number, date, clock, boot,
               &end) != 4 ||
        strlen(number) < 6 || strlen(date) != 8 || strlen(clock) != 6 || strlen(boot) != 8)
        return false;
    file->number = strtoull(number, NULL, 10);
    file->stem_length = end;
    snprintf(file->name, sizeof(file->name), "%.79s", name);
    return strcmp(name + end, INCIDENT_CAPTURE) == 0 || strcmp(name + end, INCIDENT_REPORT) == 0 ||
           strcmp(name + end, INCIDENT_SNAPSHOT) == 0;
}

static int compare_newest_first(const void *left_item, const void *right_item)
{
    const struct stored_file *left = left_item, *right = right_item;

    return left->number != right->number ? COMPARE(right->number, left->number)
                                         : strcmp(right->name, left->name);
}

static void list_files(DIR *folder, file_vec *files)
{
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct stored_file file;
        struct stat info;

        if (!parse_name(entry->d_name, &file) ||
            fstatat(dirfd(folder), file.name, &info, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISREG(info.st_mode))
            continue;
        file.size = (uint64_t)info.st_size;
        vec_push(files, file);
    }
    vec_sort(files, compare_newest_first);
}

static bool is_same_incident(const struct stored_file *left, const struct stored_file *right)
{
    return strncmp(left->name, right->name, (size_t)left->stem_length) == 0;
}

static void delete_oldest(int folder_fd, file_vec *files, const char *why)
{
    struct stored_file oldest = *vec_last(files);

    for (; files->count && is_same_incident(&oldest, vec_last(files)); files->count--) {
        if (unlinkat(folder_fd, vec_last(files)->name, 0) != 0)
            watch_log(LOG_WARNING, "cannot delete %s: %s", vec_last(files)->name, strerror(errno));
    }
    watch_log(LOG_INFO, "deleted %.*s, %s", oldest.stem_length, oldest.name, why);
}

static uint64_t free_space(int folder_fd)
{
    struct statfs disk;

    /* ramfs has no size. */
    if (fstatfs(folder_fd, &disk) != 0 || !disk.f_blocks)
        return UINT64_MAX;
    return (uint64_t)disk.f_bavail * (uint64_t)disk.f_bsize;
}

/* Returns the room that is then left. */
static uint64_t prune(const struct incident_store *store, int folder_fd, file_vec *files)
{
    for (;;) {
        uint64_t total = 0, incidents = 0, free_bytes = free_space(folder_fd);

        vec_each (file, files) {
            total += file->size;
            incidents += file == files->items || !is_same_incident(file, file - 1);
        }
        if (incidents && incidents >= store->keep) {
            delete_oldest(folder_fd, files, "for --keep");
        } else if (total > store->max_total / 4 * 3) {
            delete_oldest(folder_fd, files, "for --max-total");
        } else if (free_bytes < SMALLEST_ROOM && incidents > 1) {
            /* The newest stays: something else may take whatever is freed. */
            delete_oldest(folder_fd, files, "as the disk is full");
        } else {
            return MIN(free_bytes, store->max_total - total);
        }
    }
}

static void make_name(uint64_t number, struct incident_slot *slot)
{
    char now[20] = "", boot[9];
    struct tm utc;

    if (gmtime_r(&(time_t){time(NULL)}, &utc))
        strftime(now, sizeof(now), "%Y%m%dT%H%M%SZ", &utc);
    if (!sysfs_read("", boot, sizeof(boot), "/proc/sys/kernel/random/boot_id"))
        strcpy(boot, "00000000");
    snprintf(slot->name, sizeof(slot->name), "perch-%06" PRIu64 "-%s-%s", number, now, boot);
}

int incident_store_reserve(const struct incident_store *store, struct incident_slot *slot,
                           struct error *err)
{
    AUTO_FREE file_vec files = {0};
    AUTO_CLOSEDIR DIR *folder = NULL;
    int status = open_folder(store->path, &folder, err);

    if (!folder)
        return status;
    list_files(folder, &files);
    make_name(files.count ? files.items[0].number + 1 : 1, slot);
    slot->room = prune(store, dirfd(folder), &files);
    if (slot->room < SMALLEST_ROOM)
        return error_set(err, ENOSPC, "the disk is full: %s has %s free, and an incident needs %s",
                         store->path, format_size(slot->room).text,
                         format_size(SMALLEST_ROOM).text);
    return 0;
}
