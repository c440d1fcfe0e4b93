/* One input of a flame graph: a capture or folded text, told apart by how it starts. */
#pragma once

#include "cli/input.h"
#include "profile/host/flame_tree.h"

struct flame_source {
    const char *path;
    bool is_capture;
    bool is_stream;         /* a pipe or the like, which is read whole into `contents` */
    struct buffer contents; /* the bytes of a stream, or of any folded text */

    /* flame_source_add sets these for a capture. Otherwise only `description` is set, to "". */
    const char *event;
    const char *description;        /* for the subtitle; " · " precedes each item */
    const struct weight_unit *unit; /* NULL with `weighs_as_folded` */
    struct arena arena;
};

struct flame_request {
    const struct program *program;
    const struct input_options *options;
    const char *event;     /* or NULL */
    bool weighs_as_folded; /* weigh a capture as export_folded does, to compare it with such text */
};

/* `path` is NULL for the default capture, or "-" for standard input. */
int flame_source_open(struct flame_source *source, const char *path, struct error *err);
void flame_source_close(struct flame_source *source);

/*
 * Adds the source's stacks to one side of `tree`. Call it only once for a source. If the source is
 * a capture from a stream, this replaces the process's standard input with a copy of it.
 */
int flame_source_add(struct flame_source *source, const struct flame_request *request,
                     struct flame_tree *tree, enum flame_side side, struct error *err);
