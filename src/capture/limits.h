/* Limits past which a capture is refused. docs/reference/capture-format.md states them. */
#pragma once

#include "base/macros.h"

#define LIMIT_EVENTS 4096
#define LIMIT_EVENT_IDS (4 * 1024 * 1024)
#define LIMIT_LIVE_THREADS (1024 * 1024)
#define LIMIT_LIVE_MAPPINGS (16 * 1024 * 1024) /* of `machine.mapping_room` */
#define LIMIT_MODULES (1024 * 1024)
#define LIMIT_FACTS 65536
#define LIMIT_SECTION_SIZE (512 * MIB)
#define LIMIT_CARRIED_SIZE (512 * MIB) /* the sum of names, images and descriptions */

/*
 * One compressed record may inflate to LIMIT_INFLATED_SIZE. All of them together may inflate to
 * that size plus LIMIT_INFLATION_RATIO times the bytes read from the file so far.
 */
#define LIMIT_INFLATED_SIZE (256 * MIB)
#define LIMIT_INFLATION_RATIO 5000

/* In frames. A deeper stack is cut and marked, not refused. */
#define LIMIT_STACK_DEPTH 4096
