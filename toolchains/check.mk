# Unit tests and fuzzers. The sanitizers need the machine's own C library. They watch our code
# only, and its coverage hooks let one set of objects serve the fuzzers too.
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all

check_KIND := check
check_CC := clang
check_CFLAGS := -O1 -fno-omit-frame-pointer -ffunction-sections -D_FILE_OFFSET_BITS=64
check_OWN_CFLAGS := $(SANITIZERS) -fsanitize=fuzzer-no-link
check_LDFLAGS := $(SANITIZERS) -Wl,--gc-sections
check_LIBRARIES := $(COMMON_LIBRARIES) $(HOST_LIBRARIES)
