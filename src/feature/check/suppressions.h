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

/*
 * Adds the rules in a file's contents to `all`. `path` is only for messages. After an error, `all`
 * is fit only for suppressions_free.
 */
int suppressions_parse(struct suppressions *all, const char *path, const void *bytes, size_t size,
                       struct error *err);

/*
 * Whether any rule matches the finding. The rule's kind must match. If the rule has patterns, one
 * of the finding's stacks must match all of them.
 */
bool suppressions_match(const struct suppressions *all, struct stack_table *stacks,
                        const struct finding *finding);
void suppressions_free(struct suppressions *all);

/* Whether a frame of the stack is in a function, or a module, that the pattern names. */
bool frame_pattern_matches(struct frame_pattern pattern, struct stack_table *stacks,
                           uint32_t stack);
