/* The findings of a check, and how much of the run it saw: as it runs, or read from its capture. */
#pragma once

#include "capture/finding.h"
#include "profile/heap/heap_profile.h"

struct listed_stack {
    const char *role; /* its part in the finding, such as "allocation" or "crash" */
    uint32_t stack;   /* in the list's table */

    /* The source text of the frame at index `source_frame`. It is NULL unless a view fills it. */
    const char *source;
    size_t source_frame;
};

/* All its text is clean. */
struct finding {
    const char *kind; /* a later release may write one that this does not know */
    uint64_t count;   /* how often it happened; for a leak, the blocks */
    const char *comm; /* of the first process that had it */
    int32_t pid;
    const char *summary;
    const char *advice; /* or "" */
    const char *next;   /* the command that finds out more; or "" */
    VEC(struct listed_stack) stacks;
};

/* A zeroed one is empty. */
struct finding_list {
    const struct capture *capture;
    struct stack_table *stacks;
    VEC(struct finding) findings;
    uint64_t suppressed, unlisted; /* counts of distinct findings that `findings` lacks */
    bool is_cut;                   /* the check ended before it should have */
    struct arena arena;
};

static inline bool capture_is_of_check(const struct capture *capture)
{
    return capture_fact(capture, FACT_CHECK) && capture_is_of_heap(capture);
}

/*
 * Appends the finding, encoded as the value of a FACT_FINDING. For each of the finding's stacks,
 * `rows` gives the number of the heap site that holds that stack in the capture.
 */
void finding_encode(const struct finding *finding, const uint32_t *rows, struct buffer *value);

/*
 * Fills an empty list from the capture. Call it after heap_profile_read. Where a summary gives a
 * variable only by its address, this puts in the name if it can find one.
 */
void finding_list_read(struct finding_list *list, const struct heap_profile *heap);
void finding_list_free(struct finding_list *list);

/* Whether the check ran to its end, and the capture notes no gap and no remark. */
bool finding_list_is_complete(const struct finding_list *list);

/* Appends a sentence such as "3 findings: 2 overrun, 1 leak." or "No findings." */
void finding_list_append_verdict(const struct finding_list *list, struct buffer *text);

/* Appends clean paragraphs on what was and was not seen. They live as long as the list. */
void finding_list_notes(struct finding_list *list, string_vec *notes);
