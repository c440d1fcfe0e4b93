/* Shows samples by data type: as text, and as the JSON that docs/reference/layout.md describes. */
#pragma once

#include "base/io/json.h"
#include "profile/host/data/data_profile.h"

/*
 * Which types to show. With a `name`, they are the types of that name. Without one, they are the
 * hottest type and every other type whose share is at least `least_share`.
 */
struct layout_choice {
    const char *name;   /* as the user typed it, with or without "struct"; or NULL */
    double least_share; /* from 0 to 1; ignored if there is a `name` */
};

bool layout_choice_takes(const struct layout_choice *choice, const struct data_profile *data,
                         const struct type_use *use);

void layout_print(const struct data_profile *data, const struct layout_choice *choice, FILE *out);

/* Adds keys to the open object. */
void layout_write_json(const struct data_profile *data, const struct layout_choice *choice,
                       struct json *json);
