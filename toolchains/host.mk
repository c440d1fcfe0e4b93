# perch-host, for the workstation that builds it.
host_KIND := host
host_CC := $(HOST_CC)
# With a board's flags, most libraries are built once for both.
host_CFLAGS := $(BOARD_CFLAGS)
host_HOT_CFLAGS := -O2 -fasynchronous-unwind-tables
host_OWN_CFLAGS := $(host_HOT_CFLAGS)
host_LDFLAGS := $(STATIC_LDFLAGS) build/host/sysroot/lib/mimalloc.o
host_LIBRARIES := $(LIBC) $(COMMON_LIBRARIES) $(HOST_LIBRARIES) mimalloc
