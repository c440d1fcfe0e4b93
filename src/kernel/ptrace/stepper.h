/*
 * Holds one running thread, and single-steps it while the others run on. Do not poll the tracer in
 * the meantime. The caller must block SHIELD_SIGNAL, because the thread would get SIGTRAP if perch
 * died in a step. It must also block SIGCHLD, and raise it after stepping: stepper_hold and
 * stepper_step consume that signal even when it is about another thread.
 */
#pragma once

#include "arch/stepping.h"
#include "kernel/ptrace/tracer.h"

struct stepper {
    struct scratch_pad pad; /* must be first: it is cast back to the stepper */
    struct traced_thread *thread;
    struct tracee_registers registers;
    struct operation next; /* the instruction at the program counter */

    uint8_t code[16]; /* the bytes at the program counter */
    size_t code_size;
    uint64_t rseq_pointer; /* the address of its rseq_cs; or 0 */
    uint64_t signal_mask;  /* the thread's own, to restore if `is_masked` */
    bool is_masked;
    bool must_stop_again; /* another stop came during a step: repeat it for the tracer */
    bool is_gone;
    int signal; /* one that came during a step, to deliver on release; or 0 */
};

/*
 * Stops the thread and decodes `next`. Its process needs `spare_code`. After true, call
 * stepper_release. False if the thread is not running, ignores SIGTRAP, or stops for another cause.
 */
bool stepper_hold(struct stepper *stepper, struct traced_thread *thread);

/* Runs `next`, and decodes the following one. After false, the thread can only be released. */
bool stepper_step(struct stepper *stepper);

void stepper_release(struct stepper *stepper);

/*
 * Steps a thread that the tracer has stopped, and leaves it stopped. Makes up to `limit` steps,
 * while the PC is within `reach` bytes of where it began. Its process needs `spare_code`. Returns
 * the steps made, counting one that a signal cut short: 0 if the first faults or cannot be made.
 */
unsigned stepper_step_stopped(struct traced_thread *thread, uint64_t reach, unsigned limit);
