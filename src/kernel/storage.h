/* What lies behind a folder. */
#pragma once

#include <stdbool.h>

/* Whether what is written there takes memory: tmpfs, a RAM disk, or an overlay on either. */
bool storage_is_in_ram(const char *folder);
