/* Aligns the two sides of a differential flame graph, even if one side has fewer symbols. */
#pragma once

#include "profile/host/flame_tree.h"

/*
 * Copies `both` into `matched`, an empty tree, and pairs the two sides' frames by name. A frame
 * that only one side can name takes its module's name, such as [libc.so.6]. Build `both` with
 * `tells_builds_apart` and without `is_inverted`, and call flame_tree_shorten on it first.
 */
void flame_match(const struct flame_tree *both, bool has_folded_text, struct flame_tree *matched);
