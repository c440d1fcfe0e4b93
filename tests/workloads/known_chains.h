#pragma once

/* A function that keeps its name and its own frame, whatever the optimizer would like. */
#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif
