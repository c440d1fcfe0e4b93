/* An annotation in JSON. docs/annotate.md lists the keys. */
#pragma once

#include "analysis/host/annotation.h"
#include "base/json.h"

/* Adds an object to the open array. */
void annotation_write_json(const struct annotation *annotation, const struct series *series,
                           struct json *json);
