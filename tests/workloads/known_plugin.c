/* The library that known_chains opens. */
#include "known_chains.h"

static volatile unsigned total;

FRAME unsigned plugin_inner(unsigned (*callback)(unsigned), unsigned value)
{
    return callback(value) + value;
}

FRAME unsigned plugin_entry(unsigned (*callback)(unsigned))
{
    for (unsigned i = 0; i < 5000; i++)
        total += plugin_inner(callback, i);
    return total;
}
