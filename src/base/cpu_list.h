/* A set of CPU numbers, written as the kernel writes it: 0-3,6. A zeroed one is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"

enum {
    CPU_LIST_LIMIT = 1024
};

struct cpu_list {
    uint64_t words[CPU_LIST_LIMIT / 64];
};

/*
 * Returns false if the text is malformed or a CPU is out of range, and may then leave *list partly
 * set. "" gives an empty list.
 */
bool cpu_list_parse(const char *text, struct cpu_list *list);
void cpu_list_append_text(const struct cpu_list *list, struct buffer *text);

void cpu_list_add(struct cpu_list *list, int cpu); /* ignores a CPU out of range */
void cpu_list_add_all(struct cpu_list *list, const struct cpu_list *more);
bool cpu_list_has(const struct cpu_list *list, int cpu);
size_t cpu_list_count(const struct cpu_list *list);
struct cpu_list cpu_list_intersection(const struct cpu_list *left, const struct cpu_list *right);

/* The lowest CPU above `cpu`, or -1 if there is none. Pass -1 to get the first. */
int cpu_list_next(const struct cpu_list *list, int cpu);

#define cpu_list_each(cpu, list) \
    for (int cpu = cpu_list_next(list, -1); (cpu) >= 0; (cpu) = cpu_list_next(list, cpu))
