/* Tries untrusted text on a library in a child process, where a crash or a hang does no harm. */
#pragma once

#include <stdbool.h>

/*
 * Runs `work` in a forked child without output, and waits. True if it returns within 2 s of CPU
 * time, or if fork fails. The child's results are lost, so the caller then does the work itself.
 */
bool trial_survives(void (*work)(const char *text), const char *text);
