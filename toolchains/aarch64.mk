# perch for 64-bit ARM boards.
aarch64_KIND := board
aarch64_CC := aarch64-linux-gnu-gcc
aarch64_CFLAGS := $(BOARD_CFLAGS) -mno-outline-atomics
# Even at -Os, the last three passes make this code larger.
aarch64_OWN_CFLAGS = -fomit-frame-pointer -fno-move-loop-invariants -fno-thread-jumps \
    -fno-expensive-optimizations
aarch64_LDFLAGS = $(BOARD_LDFLAGS)
aarch64_OWN_CFLAGS += $(LTO)
aarch64_LDFLAGS += $(LTO) $(aarch64_CFLAGS) '-ffile-prefix-map=$(CURDIR)=.'
aarch64_LIBRARIES := $(LIBC) $(COMMON_LIBRARIES)
