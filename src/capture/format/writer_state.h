/* Writes live threads and their mappings as COMM and MMAP2 records, to start a capture mid-run. */
#pragma once

#include "capture/format/writer.h"
#include "capture/machine.h"

/* The records use the layout of `event`, with a time of 0. Returns 0, WRITER_FULL or -errno. */
int capture_writer_put_machine(struct capture_writer *writer, const struct machine *machine,
                               const struct capture_event *event, struct error *err);
