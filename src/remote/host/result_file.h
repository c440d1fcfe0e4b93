/* The workstation's file for the -o of a board's command. An older one stays until bytes come. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "capture/writer_file.h"

/* A zeroed one is closed. It must not move while it is open. */
struct result_file {
    bool is_open;
    bool is_capture;
    uint64_t size;
    struct writer_file file;
};

/* Close it also when this fails. */
int result_file_open(struct result_file *result, const char *path, bool is_capture,
                     struct error *err);
int result_file_write(struct result_file *result, const void *bytes, size_t size,
                      struct error *err);
void result_file_close(struct result_file *result);
