/*
 * loads_in_turn FILE...: loads each library and calls its `visit`. After every third, it unloads
 * the one before, whose place a later one takes. With glibc, the last gets a namespace of its own.
 * With -DLIBRARY it is the library.
 */
#define _GNU_SOURCE
#include <dlfcn.h>

#ifdef LIBRARY
volatile int visits;

void visit(void)
{
    visits += visits + 1;
}
#else
static void *load(const char *path, int is_last)
{
#ifdef __GLIBC__
    if (is_last)
        return dlmopen(LM_ID_NEWLM, path, RTLD_NOW);
#endif
    (void)is_last;
    return dlopen(path, RTLD_NOW);
}

int main(int count, char **paths)
{
    void *libraries[count];

    for (int i = 1; i < count; i++) {
        if (dlopen("./absent.so", RTLD_NOW) || !(libraries[i] = load(paths[i], i == count - 1)))
            return 1;
        ((void (*)(void))dlsym(libraries[i], "visit"))();
        if (i % 3 == 0)
            dlclose(libraries[i - 1]);
    }
    return 0;
}
#endif
