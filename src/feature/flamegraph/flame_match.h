/* Aligns the two sides of a differential flame graph, even if one side has fewer symbols. */
#pragma once

#include "profile/host/flame_tree.h"

/*
 * Fills `matched`, a tree fresh from flame_tree_init, in which frames are identified by name alone.
 * `both` must have `tells_builds_apart`, not `is_inverted`, and have had flame_tree_shorten. An
 * offset in another build, or a name that the other side cannot resolve, is renamed to its module,
 * such as [libc.so.6]. Pass `has_folded_text` if either side was such text, which has no modules.
 */
void flame_match(const struct flame_tree *both, bool has_folded_text, struct flame_tree *matched);
