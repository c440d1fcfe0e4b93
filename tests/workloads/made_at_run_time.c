/* Runs a loop from anonymous memory, and lists it in /tmp/perf-PID.map as a runtime would. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A64: subs x0, x0, 1; b.ne to the start; ret */
static const uint32_t count_down[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};

int main(void)
{
    char *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char path[64];

    snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    if (code == MAP_FAILED || !map)
        return 1;
    memcpy(code, count_down, sizeof(count_down));
    __builtin___clear_cache(code, code + sizeof(count_down));
    fprintf(map, "%lx %zx JS:*countDown app.js:3\n", (unsigned long)code, sizeof(count_down));
    fclose(map);
    ((void (*)(unsigned long))code)(20000000);
    return 0;
}
