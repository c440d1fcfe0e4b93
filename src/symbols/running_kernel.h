/*
 * The identity of the running kernel. These functions read kallsyms only as far as _text or _stext,
 * never the whole list.
 */
#pragma once

#include "base/cursor.h"
#include "capture/capture.h"

#define KALLSYMS_PATH "/proc/kallsyms"

/* The build-id of a loaded module such as "ext4", or of the kernel for NULL. Size 0 if none. */
struct build_id running_kernel_build_id(const char *module_name);

/*
 * Sets *symbol to "_text" or "_stext", where the kernel's code starts, and sets *address. If
 * kallsyms hides its addresses, this fails but still sets *symbol. If kallsyms cannot be read or
 * lists neither name, this fails and sets *symbol to NULL.
 */
int running_kernel_anchor(const char **symbol, uint64_t *address, struct error *err);

/* Whether the capture is of this boot. Without a boot id, the host name and release must match. */
bool running_kernel_recorded(const struct capture *capture);

/* The ELF file of this process's vDSO, in place. Empty if there is none. */
struct cursor running_kernel_vdso(void);
