# perch for x86-64 boards and development machines.
x86_64_KIND := board
x86_64_CC := x86_64-linux-gnu-gcc
x86_64_CFLAGS := $(BOARD_CFLAGS)
x86_64_LDFLAGS := $(BOARD_LDFLAGS) $(X86_LDFLAGS)
x86_64_LIBRARIES := $(LIBC) $(COMMON_LIBRARIES)
