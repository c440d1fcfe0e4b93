/* Reads stacks that are lines of text: "root;...;leaf WEIGHT". */
#pragma once

#include "profile/host/flame_tree.h"

#define LIMIT_FOLDED_SIZE (1024 * MIB)
#define LIMIT_FOLDED_DEPTH 65536              /* frames of one stack */
#define LIMIT_FOLDED_NODES (16 * 1024 * 1024) /* of the whole tree */

/*
 * Adds the stacks to one side of the tree, and modifies `text`. Fails at the first bad line, or if
 * no stack has any weight. `origin` names the text in messages.
 */
int folded_text_parse(struct flame_tree *tree, enum flame_side side, struct buffer *text,
                      const char *origin, struct error *err);
