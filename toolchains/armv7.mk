# perch for 32-bit ARM boards. Some, such as Tegra 2, have no NEON and 16 VFP registers.
armv7_KIND := board
armv7_CC := arm-linux-gnueabihf-gcc
armv7_CFLAGS := $(BOARD_CFLAGS) -mthumb -mfpu=vfpv3-d16
armv7_LDFLAGS := $(BOARD_LDFLAGS)
armv7_LIBRARIES := $(LIBC) $(COMMON_LIBRARIES)
