/* Sends the board the symbol tables of its stripped files, for `calls`, `check` and live views. */
#pragma once

#include "feature/remote/host/link.h"
#include "symbols/files/file_search.h"

/* It must not move while it is open. */
struct symbol_server {
    struct capture capture;
    struct file_search search;
    struct buffer request; /* the bytes so far of an incomplete request */
    bool is_allowed;       /* if false, every answer is empty */
};

/* Fails if a path in `sources` cannot be read. Call symbol_server_close even then. */
int symbol_server_open(struct symbol_server *server, const struct symbol_sources *sources,
                       bool is_allowed, struct error *err);
void symbol_server_close(struct symbol_server *server);

/*
 * Handles a MESSAGE_SYMBOL_REQUEST, a piece of a request. After the last piece it sends the answer,
 * which may block. Symbols that are not found give an empty answer: only a failed send is an error.
 */
int symbol_server_take(struct symbol_server *server, struct link *link,
                       const struct message *message, struct error *err);
