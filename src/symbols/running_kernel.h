/* What identifies the kernel that this program runs on. Each call is quick. */
#pragma once

#include "base/cursor.h"
#include "capture/capture.h"

#define KALLSYMS_PATH "/proc/kallsyms"

/* Of the kernel for NULL, or of a loaded module such as "ext4". Its size is 0 if there is none. */
struct build_id running_kernel_build_id(const char *module_name);

/*
 * The start of the kernel's code: "_text" or "_stext", and its address. Fails, with the cause and
 * the remedy, if kallsyms is missing or hides its addresses.
 */
int running_kernel_anchor(const char **symbol, uint64_t *address, struct error *err);

/* Whether the capture was made here: on this boot, or else under this host name and release. */
bool running_kernel_made(const struct capture *capture);

/* The vDSO that it gave to this program. */
struct cursor running_kernel_vdso(void);
