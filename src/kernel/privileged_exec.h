/* Detects programs, such as set-user-ID ones, whose exec makes the kernel remove perf events. */
#pragma once

#include <stdbool.h>

/* Whether our child would lose its events by executing `name`. False if PATH has no such file. */
bool privileged_exec_is_likely(const char *name);

/* Whether perch has CAP_SYS_PTRACE. If not, a program that perch traces gains no privileges. */
bool privileged_exec_may_be_traced(void);
