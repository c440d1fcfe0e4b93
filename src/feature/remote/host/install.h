/* Starts `perch tether` from the shell on the board, after copying perch there if it is missing. */
#pragma once

#include "feature/remote/host/link.h"

struct install_options {
    const char *program; /* a local perch to copy; NULL chooses one by the board's `uname -m` */
    const char *place;   /* the board's folder for it; NULL tries /tmp, /run and others */
};

/* Call it right after link_open. Once it succeeds, the link carries messages, not shell text. */
int install_tether(struct link *link, const struct install_options *options, struct error *err);
