# The boards' perch is built for size, but for what the recorder runs on every sample or frame.

HOT_SOURCES := $(addprefix src/,base/buffer.c base/cursor.c base/intern.c base/map.c kernel/ring.c \
    $(addprefix capture/,machine.c order.c format/record_decode.c format/record_encode.c) \
    $(addprefix record/,drain.c names.c queue.c source.c) \
    $(addprefix symbols/,kallsyms.c symbol_table.c) \
    $(addprefix symbols/elf/,cfi_row.c cfi_table.c elf_symbols.c function_table.c unwind_ranges.c) \
    $(addprefix unwind/,chain.c quality.c registers.c residual_stack.c shared_frames.c unwinder.c walk.c) \
    $(addprefix unwind/rules/,cfi.c instruction_path.c instruction_scan.c prologue_scan.c \
        rule_cache.c tables.c)) \
    arch/x86/short_copy.c arch/arm64/frames.c $(addprefix arch/arm/,frames.c instructions.c thumb.c)

# Each allocation of a program under `heap record` passes through these.
HOT_SOURCES += src/record/agent/agent.c $(wildcard \
    $(patsubst %,src/record/heap/%.c,heap_process leak_scan ledger live_blocks))

# And each system call under `trace` through these.
HOT_SOURCES += $(wildcard $(patsubst %,src/feature/trace/%.c,board/syscall_writer syscall_listing \
    descriptor_calls descriptors syscall_reader syscall_summary))

$(foreach source,$(HOT_SOURCES),$(if $(wildcard $(source)),,$(error mk/speed.mk: no $(source))))
HOT_CFLAGS = $(if $(filter check races,$(TARGET)),,-O2 $(if $(filter aarch64,$(TARGET)), \
    -fmove-loop-invariants -fthread-jumps -fexpensive-optimizations) \
    $(if $(filter x86_64,$(TARGET)),$(X86_HOT_CFLAGS)))
$(foreach source,$(HOT_SOURCES),$(eval CFLAGS_$(source) += $$(HOT_CFLAGS)))

# Its loops must not become calls of memcpy, and the compiler's own calls must find it.
CFLAGS_arch/x86/short_copy.c += -fno-builtin -fno-lto
