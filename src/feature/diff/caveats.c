#include "feature/diff/caveats.h"

bool caveats_compare(struct caveats *caveats, const char *what, const char *old, const char *new)
{
    if (!old || !new || !*old || !*new || strcmp(old, new) == 0)
        return false;
    caveats_add(caveats, "the %s differ: old is %s, new is %s", what, old, new);
    return true;
}

void caveats_free(struct caveats *caveats)
{
    vec_free(&caveats->texts);
    arena_free(&caveats->arena);
}
