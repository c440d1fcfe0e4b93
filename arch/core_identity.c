#include "arch/core_identity.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

const char *cpuinfo_field(const char *cpuinfo, const char *name)
{
    for (const char *line = cpuinfo; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (!text_starts_with(line, name))
            continue;

        const char *colon = line + strlen(name) + strspn(line + strlen(name), " \t");

        if (*colon == ':')
            return colon + 1 + strspn(colon + 1, " \t");
    }
    return NULL;
}

static unsigned long field_number(const char *cpuinfo, const char *name)
{
    const char *value = cpuinfo_field(cpuinfo, name);

    return value ? strtoul(value, NULL, 0) : 0;
}

const char *core_identity(const char *cpuinfo, struct arena *arena)
{
    const char *vendor = cpuinfo_field(cpuinfo, "vendor_id");
    const char *family = vendor ? cpuinfo_field(cpuinfo, "cpu family") : NULL;
    const char *model = family ? cpuinfo_field(cpuinfo, "model") : NULL;

    if (model)
        return arena_format(arena, "%.*s-%lx-%02lx", (int)strcspn(vendor, "\n"), vendor,
                            strtoul(family, NULL, 10), strtoul(model, NULL, 10));

    /* Old kernels give ARM's fields once, after all the processors. The search reads on to them. */
    if (!cpuinfo_field(cpuinfo, "CPU part"))
        return "";
    return arena_format(arena, "%02lx-%03lx-r%lup%lu", field_number(cpuinfo, "CPU implementer"),
                        field_number(cpuinfo, "CPU part"), field_number(cpuinfo, "CPU variant"),
                        field_number(cpuinfo, "CPU revision"));
}
