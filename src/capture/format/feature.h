/* Reads perf.data's feature sections, or the records that replace them in the pipe layout. */
#pragma once

#include "base/cursor.h"
#include "capture/capture.h"

/*
 * Reads one feature into `capture`. An unknown feature is skipped, and a damaged one is read as far
 * as it goes. Fails only for an unknown compression or a `perf record --threads` folder.
 */
int feature_read(struct capture *capture, unsigned type, struct cursor bytes, struct error *err);

/* The key of the fact that a feature holds as text, or NULL for any other feature. */
const char *feature_fact_key(unsigned type);

/* Reads one build-id entry or RECORD_BUILD_ID. `bytes` starts after its header. */
void feature_read_build_id(struct capture *capture, uint16_t misc, struct cursor bytes);

/* Reads the body of a RECORD_EVENT_UPDATE. Only an update of the name has an effect. */
void feature_read_event_update(struct capture *capture, struct cursor bytes);
