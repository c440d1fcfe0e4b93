#include "arch/pmu.h"

#include <stdlib.h>

static unsigned long field_number(const char *cpuinfo, const char *name)
{
    const char *value = cpuinfo_field(cpuinfo, name);

    return value ? strtoul(value, NULL, 0) : 0;
}

/* Old kernels give these fields once, after all the processors: reading on finds them there too. */
bool arm_core_identity(const char *cpuinfo, struct buffer *identity)
{
    if (!cpuinfo_field(cpuinfo, "CPU part"))
        return false;
    buffer_print(identity, "%02lx-%03lx-r%lup%lu", field_number(cpuinfo, "CPU implementer"),
                 field_number(cpuinfo, "CPU part"), field_number(cpuinfo, "CPU variant"),
                 field_number(cpuinfo, "CPU revision"));
    return true;
}
