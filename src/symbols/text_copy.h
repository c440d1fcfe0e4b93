/* For the recorder: code that a process has moved to other memory, such as huge pages. */
#pragma once

#include "capture/machine.h"

/*
 * If an mmap record of a live process replaces a file's code at the same address, rewrites it as a
 * mapping of that file and returns true. The record's path then points into `path`. Pass only mmap
 * records, before `machine` applies them. It may read the process's maps in /proc.
 */
bool text_copy_restore(struct machine *machine, struct record *record, struct buffer *path);
