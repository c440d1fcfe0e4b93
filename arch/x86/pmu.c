#include "arch/pmu.h"

#include <stdlib.h>
#include <string.h>

bool x86_core_identity(const char *cpuinfo, struct buffer *identity)
{
    const char *vendor = cpuinfo_field(cpuinfo, "vendor_id");
    const char *family = vendor ? cpuinfo_field(cpuinfo, "cpu family") : NULL;
    const char *model = family ? cpuinfo_field(cpuinfo, "model") : NULL;

    if (!model)
        return false;
    buffer_print(identity, "%.*s-%lx-%02lx", (int)strcspn(vendor, "\n"), vendor,
                 strtoul(family, NULL, 10), strtoul(model, NULL, 10));
    return true;
}
