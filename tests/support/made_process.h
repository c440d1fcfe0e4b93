/* A mock process, pid 1, that maps only a program of tests/support/frames_*.S, at 0x400000. */
#pragma once

#include "capture/machine.h"
#include "symbols/symbolizer.h"

/* It must not move while it is open. */
struct made_process {
    struct capture capture;
    struct machine machine;
    struct symbol_sources sources;
    struct symbolizer *symbolizer;
    struct thread *thread;
    struct elf_image *image;
};

/* Reads build/check/frames.TARGET, for aarch64, armv7 or x86_64. An error fails the test. */
void made_process_open(struct made_process *process, const char *target);
void made_process_close(struct made_process *process);

/* A label's address, with the Thumb bit for a Thumb function. A missing label fails the test. */
uint64_t made_process_address(const struct made_process *process, const char *label);

struct symbol made_process_symbol(struct made_process *process, uint64_t address);
