/*
 * Draws arrows from jumps to their targets, in the margin of annotated code. The margin has a few
 * one-character columns, called lanes, in which the arrows run up and down.
 */
#pragma once

#include "profile/host/annotation.h"

enum {
    ARROW_LANES = 6
};

struct arrow_row {
    uint32_t landing[ARROW_LANES]; /* by lane: the arrow's target row plus one, or 0 if free */
    uint8_t strokes[ARROW_LANES];  /* by lane: bits for the sides of the cell that lines touch */
};

struct jump_arrows {
    const struct annotation *annotation;
    struct arrow_row *rows; /* one for each row of the annotation; the caller must free() it */
    size_t lane_count;
};

/*
 * Gives each jump the free lane nearest the code. All backward jumps choose before the forward
 * ones, and within each group the shorter choose first. Jumps to one target may share a lane. A
 * jump gets no arrow if it is very long, or finds no lane.
 */
void jump_arrows_init(struct jump_arrows *arrows, const struct annotation *annotation);

/* Appends a row's part of the margin, which is `lane_count` + 1 columns wide. */
void jump_arrows_append(const struct jump_arrows *arrows, size_t row, bool is_utf8,
                        struct buffer *text);
