/* Aligns the two sides of a differential flame graph, even if one side has fewer symbols. */
#pragma once

#include "profile/host/flame_tree.h"

/*
 * Fills the empty tree `matched`, in which frames are identified by name alone. `both` must have
 * `tells_builds_apart` and not `is_inverted`. A frame that cannot be paired becomes its module,
 * such as [libc.so.6]: an offset in another build, or a name that the other side cannot resolve.
 * Set `has_folded_text` if either side came from such text, which has no modules.
 */
void flame_match(const struct flame_tree *both, bool has_folded_text, struct flame_tree *matched);
