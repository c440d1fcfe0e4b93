#include "kernel/proc/proc_cpu.h"

#include <stdlib.h>
#include <sys/param.h>

bool proc_cpu_parse(const char *stat, const char *name, struct proc_cpu *cpu)
{
    char *text = (char *)procfs_find(stat, name);
    uint64_t *ticks = cpu->ticks;

    if (!text)
        return false;
    /* An old kernel has fewer columns. Those read as 0, since the next line starts with a name. */
    for (int mode = 0; mode < CPU_MODE_COUNT; mode++)
        ticks[mode] = strtoull(text, &text, 10);

    /* The kernel counts a guest's time as user or nice time as well. */
    uint64_t nice_guest = strtoull(text, NULL, 10);

    ticks[CPU_MODE_USER] -= MIN(ticks[CPU_MODE_USER], ticks[CPU_MODE_GUEST]);
    ticks[CPU_MODE_NICE] -= MIN(ticks[CPU_MODE_NICE], nice_guest);
    ticks[CPU_MODE_GUEST] += nice_guest;
    return true;
}
