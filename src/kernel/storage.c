#include "kernel/storage.h"

#include <linux/magic.h>
#include <mntent.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include "base/io/file.h"
#include "base/text.h"
#include "kernel/sysfs.h"

static uint32_t file_system_of(const char *folder)
{
    struct statfs system;

    return statfs(folder, &system) == 0 ? (uint32_t)system.f_type : 0;
}

static bool is_on_ram_disk(const char *folder)
{
    struct stat info;
    char device[128];

    return stat(folder, &info) == 0 &&
           sysfs_read("", device, sizeof(device), "/sys/dev/block/%u:%u/uevent", major(info.st_dev),
                      minor(info.st_dev)) &&
           (strstr(device, "DEVNAME=ram") || strstr(device, "DEVNAME=zram"));
}

static bool is_below(const char *path, const char *top)
{
    return strcmp(top, "/") == 0 || (text_starts_with(path, top) && strchr("/", path[strlen(top)]));
}

/* Where an overlay keeps what is written, or NULL. A later mount hides the earlier ones. */
static char *find_upper_folder(const char *folder)
{
    AUTO_FREE char *path = realpath(folder, NULL);
    AUTO_FCLOSE FILE *mounts = path ? fopen("/proc/mounts", "re") : NULL;
    char *upper = NULL;

    for (const struct mntent *mount; mounts && (mount = getmntent(mounts));) {
        const char *option = strstr(mount->mnt_opts, "upperdir=");

        if (!option || !is_below(path, mount->mnt_dir))
            continue;
        option += strlen("upperdir=");
        free(upper);
        upper = memory_copy(option, strcspn(option, ","));
    }
    return upper;
}

bool storage_is_in_ram(const char *folder)
{
    AUTO_FREE char *upper =
        file_system_of(folder) == OVERLAYFS_SUPER_MAGIC ? find_upper_folder(folder) : NULL;
    const char *written = upper ?: folder;
    uint32_t type = file_system_of(written);

    return type == TMPFS_MAGIC || type == RAMFS_MAGIC || is_on_ram_disk(written);
}
