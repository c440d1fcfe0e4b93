/* Starts `perch tether` from the shell on the board, after copying perch there if it is missing. */
#pragma once

#include "feature/remote/host/link.h"

struct install_options {
    const char *program; /* the perch to use; NULL for the installed one of the board's kind */
    const char *place;   /* the board's folder for it; NULL to try the usual ones */
};

/* Call it right after link_open. Once it succeeds, the link carries messages, not shell text. */
int install_tether(struct link *link, const struct install_options *options, struct error *err);
