/* Collects what the checks find: merges equal findings, suppresses, prints and records them. */
#pragma once

#include "base/number.h"
#include "cli/board/recording.h"
#include "feature/check/check_gate.h"
#include "record/heap/heap_process.h"

struct findings;

struct finding_stack {
    const char *role; /* a literal, in lower case: "access", "allocation", "free" */
    uint32_t site;    /* the process's number for the stack; 0 leaves this stack out */
};

struct new_finding {
    enum finding_kind kind;
    const char *summary; /* a phrase: "a write 0 bytes past a block of 40 bytes" */
    const char *advice;  /* a sentence that follows the stacks; or NULL */
    const char *options; /* to suggest for a second run, such as "--guard ID"; or NULL */

    /* The first of these is where it happened, if that is known. A NULL role ends them. */
    struct finding_stack stacks[FINDING_STACK_LIMIT];
};

/* Open `gate` before the recording starts. `command_line` is perch's argv, from "perch" on. */
struct findings *findings_create(const struct check_gate *gate,
                                 const struct recording_request *request, char *const *command_line,
                                 bool wants_full_names);
void findings_destroy(struct findings *findings);

/*
 * Put this observer after those of the checks. A check may add findings once this observer's
 * `process_began` has run. It may still do so in its own `end`, which runs before this one's.
 */
struct heap_observer *findings_observer(struct findings *findings);

/*
 * Copies the finding, writes it to the capture and prints it on stderr, unless it is suppressed or
 * past FINDING_LIMIT. A repeat, with the same kind and stacks, only adds to the first one's count.
 */
void findings_add(struct findings *findings, struct heap_process *process,
                  const struct new_finding *finding);

/* Records a numeric fact of capture/finding.h. Call it from an observer's `end`. */
void findings_set_coverage(struct findings *findings, const char *key, uint64_t value);

/*
 * Describes the object at an address: a variable's name, "byte 8 of a block of 64 bytes", or the
 * address. The caller frees the text. Sets *allocation to the site of the live heap block there,
 * or to 0. It is slow: it may sort all live blocks.
 */
char *findings_name_object(struct findings *findings, struct heap_process *process,
                           uint64_t address, uint32_t *allocation);

/* Eight hex digits for --guard, the same in each run of a build. */
struct number_text findings_site_id(const struct findings *findings,
                                    const struct heap_process *process, uint32_t site);

/* Whether `pattern` is the site's id, or a glob for the name of a function in its stack. */
bool findings_site_matches(struct findings *findings, const struct heap_process *process,
                           uint32_t site, const char *pattern);

/*
 * This is findings_observer's `takes_signal` callback. It adds a finding for a SIGSEGV, SIGBUS,
 * SIGILL, SIGFPE, SIGTRAP or SIGABRT that the program neither catches nor ignores. It returns
 * false, so the thread still gets the signal.
 */
bool crash_check_signal(struct heap_observer *findings, struct heap_process *process,
                        struct traced_thread *thread, int signal);
