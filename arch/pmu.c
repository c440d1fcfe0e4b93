#include "arch/pmu.h"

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
