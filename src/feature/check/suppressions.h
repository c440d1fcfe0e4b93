/* Patterns for findings that are known and accepted. docs/reference/check.md has the format. */
#pragma once

#include "profile/heap/finding_list.h"

struct frame_pattern {
    bool is_module;
    const char *glob; /* matches a name. A module's glob with a slash matches its path */
};

struct suppression {
    const char *kind; /* a glob for a finding_kind_name */
    VEC(struct frame_pattern) patterns;
};

/* A zeroed one is empty. */
struct suppressions {
    VEC(struct suppression) rules;
    struct arena arena;
};

/* Adds the rules of a file's contents. `path` is for messages. After an error, only free `all`. */
int suppressions_parse(struct suppressions *all, const char *path, const void *bytes, size_t size,
                       struct error *err);

/* Whether a rule matches the finding's kind, and all its patterns, if any, match the same stack. */
bool suppressions_match(const struct suppressions *all, struct stack_table *stacks,
                        const struct finding *finding);
void suppressions_free(struct suppressions *all);

/* Whether a frame of the stack is in a function, or a module, that the pattern names. */
bool frame_pattern_matches(struct frame_pattern pattern, struct stack_table *stacks,
                           uint32_t stack);
