#include "feature/lock/futex_call.h"

#include "arch/hooking.h"
#include "capture/machine.h"

bool futex_call_decode(const struct trace_format *format, const struct record *sample,
                       const struct arch_ops *kernel, const struct thread *thread,
                       struct futex_call *call)
{
    const struct trace_field *arguments = trace_format_field(format, "args");
    uint64_t number = trace_field_number(trace_format_field(format, "id"), sample);

    if (!kernel || !number)
        return false;

    const struct arch_ops *arch = thread_arch(thread, kernel);

    *call = (struct futex_call){
        .action = futex_action_of((uint32_t)trace_field_item(arguments, sample, 1)),
        .address =
            trace_field_item(arguments, sample, 0) & UINT64_MAX >> (64 - 8 * arch->word_size),
        .expected = (uint32_t)trace_field_item(arguments, sample, 2),
    };
    return number == arch->futex_calls[0] || number == arch->futex_calls[1];
}

void futex_filter_append(const struct arch_ops *kernel, struct buffer *filter)
{
    const char *separator = "";

    for (const struct arch_ops *arch = kernel; arch; arch = arch->compat) {
        for (size_t i = 0; i < COUNT_OF(arch->futex_calls) && arch->futex_calls[i]; i++) {
            buffer_print(filter, "%sid == %u", separator, arch->futex_calls[i]);
            separator = " || ";
        }
        buffer_print(filter, " || id == %u", arch->hooking->restart_call);
    }
}
