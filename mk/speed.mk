# The boards' perch is built for size, but for what the recorder runs on every sample or frame.

HOT_SOURCES := $(addprefix src/,base/buffer.c base/intern.c base/map.c kernel/ring.c \
    $(addprefix capture/,machine.c order.c record_decode.c record_encode.c) \
    $(addprefix record/,drain.c names.c) \
    $(addprefix symbols/,elf_symbols.c function_table.c kallsyms.c symbol_table.c unwind_ranges.c) \
    $(addprefix unwind/,cfi.c chain.c registers.c remnant.c rule_cache.c tables.c unwinder.c walk.c))

$(foreach source,$(HOT_SOURCES),$(eval CFLAGS_$(source) += $$(if $$(filter check,$$(TARGET)),,-O2)))
