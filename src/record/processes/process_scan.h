/* Reads processes from /proc: those that ran before the recording, or whose records were missed. */
#pragma once

#include "record/processes/tracker.h"

/* Adds the threads and mappings of a process that the tracker's machine does not know yet. */
void process_scan_add(struct tracker *tracker, int pid);

/* Synthesizes the fork, exec and mapping records that the machine has missed for one process. */
void process_scan_repair(struct tracker *tracker, int pid);

/* Repairs each process whose size in /proc has changed since the last scan; adds missed exits. */
void process_scan_repair_all(struct tracker *tracker);
