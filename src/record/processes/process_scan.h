/* Reads processes from /proc: those that ran before the recording, or whose records were missed. */
#pragma once

#include "record/processes/tracker.h"

/* Adds the threads and mappings of a process that the tracker's machine does not know yet. */
void process_scan_add(struct tracker *tracker, int pid);

/* Synthesizes the fork, exec and mapping records that the machine has missed for one process. */
void process_scan_repair(struct tracker *tracker, int pid);

/*
 * Calls process_scan_repair for each process that is new since the last scan, or whose memory size
 * has changed. Then synthesizes an exit record for each thread whose exit was missed.
 */
void process_scan_repair_all(struct tracker *tracker);
