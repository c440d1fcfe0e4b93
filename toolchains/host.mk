# perch-host, for the workstation that builds it.
host_KIND := host
host_CC := $(HOST_CC)
# With a board's flags, most libraries are built once for both.
host_CFLAGS := $(BOARD_CFLAGS)
host_HOT_CFLAGS := -O2 -fasynchronous-unwind-tables
on_x86_host = $(if $(filter x86_64,$(HOST_CPU)),$1)
host_OWN_CFLAGS := $(host_HOT_CFLAGS) $(call on_x86_host,$(X86_HOT_CFLAGS)) $(LTO)
host_LDFLAGS := $(STATIC_LDFLAGS) $(call on_x86_host,$(X86_LDFLAGS)) $(host_CFLAGS) \
    $(host_OWN_CFLAGS) '-ffile-prefix-map=$(CURDIR)=.' build/host/sysroot/lib/mimalloc.o
host_LIBRARIES := $(LIBC) $(COMMON_LIBRARIES) $(HOST_LIBRARIES) mimalloc
