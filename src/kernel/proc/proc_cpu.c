#include "kernel/proc/proc_cpu.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static uint64_t next_ticks(const char **text)
{
    char *end;

    *text += strspn(*text, " ");
    if (**text == '\n')
        return 0;

    uint64_t ticks = strtoull(*text, &end, 10);

    *text = end;
    return ticks;
}

bool proc_cpu_parse(const char *stat, const char *name, struct proc_cpu *cpu)
{
    const char *text = procfs_find(stat, name);
    uint64_t *ticks = cpu->ticks;

    if (!text)
        return false;
    for (int mode = 0; mode < CPU_MODE_COUNT; mode++)
        ticks[mode] = next_ticks(&text);

    /* The kernel counts a guest's time as user or nice time as well. */
    uint64_t nice_guest = next_ticks(&text);

    ticks[CPU_MODE_USER] -= MIN(ticks[CPU_MODE_USER], ticks[CPU_MODE_GUEST]);
    ticks[CPU_MODE_NICE] -= MIN(ticks[CPU_MODE_NICE], nice_guest);
    ticks[CPU_MODE_GUEST] += nice_guest;
    return true;
}
