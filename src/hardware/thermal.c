#include "hardware/thermal.h"

#include <fnmatch.h>

#include "base/vec.h"
#include "kernel/sysfs.h"

/* A sensor that is absent, broken or powered down reads as anything beyond these. */
#define LOWEST_MILLIDEGREES (-100000)
#define HIGHEST_MILLIDEGREES 150000

/* These power chips have only alarms. Until one goes off, their drivers report a fixed number. */
static const struct placeholder {
    const char *zone_type;
    int64_t millidegrees;
} placeholders[] = {
    {"*pmic*", 100000}, /* MAX77620: a Jetson's PMIC-Die */
    {"*pmic*", 50000},  /* the same, in NVIDIA's later kernels */
    {"pm*", 37000},     /* Qualcomm's SPMI temperature alarm without an ADC */
};

bool thermal_read(const char *root, const char *zone, int64_t *millidegrees)
{
    char type[64];

    if (!sysfs_read_i64(root, millidegrees, THERMAL_DIRECTORY "/%s/temp", zone) ||
        *millidegrees <= LOWEST_MILLIDEGREES || *millidegrees >= HIGHEST_MILLIDEGREES)
        return false;
    return !array_find(
        fixed, placeholders,
        *millidegrees == fixed->millidegrees &&
            sysfs_read(root, type, sizeof(type), THERMAL_DIRECTORY "/%s/type", zone) &&
            fnmatch(fixed->zone_type, type, FNM_CASEFOLD) == 0);
}
