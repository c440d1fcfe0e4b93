# `make help` lists the targets, and docs/using/building.md the settings.

VERSION := 0.1.0
BOARD_TARGETS := aarch64 armv7 x86_64
TARGETS := $(BOARD_TARGETS) host check races
BOARD_SIZE_LIMIT := 1572864

HOST_CPU := $(shell uname -m)
HOST_CC ?= $(if $(shell command -v $(HOST_CPU)-linux-gnu-gcc),$(HOST_CPU)-linux-gnu-gcc,gcc)
PYTHON ?= /usr/bin/python3

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all clean help FORCE $(BOARD_TARGETS) host

# `make V=1` shows the commands.
Q := $(if $(V),,@)
show = $(if $(V),,@printf '  %-8s %s\n' $1 $2)

# The libraries, each after those that it needs: toolchains/libraries/NAME.sh.
LIBC := linux-headers musl
COMMON_LIBRARIES := zlib zstd elfutils cjson inih libunwind libiberty libtraceevent ncurses
HOST_LIBRARIES := liblzma libdeflate capstone

# These apply to the libraries too. The page size suits arm64 kernels with 64 KiB pages.
# musl ignores RELRO in a static program, where it would only pad the file to such a page.
STATIC_CFLAGS := -fno-pie -ffunction-sections -fdata-sections -D_FILE_OFFSET_BITS=64
STATIC_LDFLAGS := -static -no-pie -Wl,--gc-sections,--build-id,-z,noexecstack \
    -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--undefined=__wrap_malloc
BOARD_CFLAGS := -Os $(STATIC_CFLAGS) -fno-asynchronous-unwind-tables -fno-unwind-tables
BOARD_LDFLAGS := $(STATIC_LDFLAGS) -Wl,-z,max-page-size=65536,-z,noseparate-code,-z,norelro
# The libraries refer to these, but never call them for perch: it deflates no ELF section, takes
# the cosine of no large angle, and gives zstd no dictionary, long window or size of block.
UNREACHED := deflate deflateInit_ deflateEnd __rem_pio2_large ZSTD_compressBlock_fast_dictMatchState \
    ZSTD_ldm_generateSequences ZSTD_ldm_blockCompress ZSTD_ldm_fillHashTable \
    ZSTD_compressSuperBlock ZSTD_fillHashTable ZSTD_loadCEntropy ZSTD_loadDEntropy
# libunwind gets only tables of .ARM.exidx.
UNREACHED += $(addprefix _Uarm_,dwarf_eval_expr dwarf_stack_aligned dwarf_search_unwind_table \
    dwarf_extract_proc_info_from_fde dwarf_read_encoded_pointer Iextract_dynamic_proc_info)
BOARD_LDFLAGS += $(UNREACHED:%=-Wl,--defsym=%=abort) -Wl,--wrap=_nc_find_type_entry

# It takes 2% off the largest board build, and 3% off perch-host's time. `make LTO=` links sooner.
LTO ?= -flto=auto

# See arch/x86/short_copy.c. The compiler's own copies use the same slow instruction.
X86_LDFLAGS := -Wl,--wrap=memcpy,--wrap=memmove,--undefined=__wrap_memcpy
X86_HOT_CFLAGS := -mstringop-strategy=libcall

WERROR ?= -Werror
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wno-format-nonliteral -Wmissing-prototypes -Wvla
OWN_CFLAGS := -std=gnu11 -D_GNU_SOURCE -DNCURSES_WIDECHAR=1 -g $(WARNINGS) $(WERROR) \
    -Isrc -I. -Ibuild/generated

include $(TARGETS:%=toolchains/%.mk) toolchains/sdk.mk

# A fragment may set CFLAGS_path/of/file.c, in which $(TARGET) names the target being built, and
# may add to TARGET_EXCLUDE (armv7_EXCLUDE, say) the sources that a target must not compile.
include $(filter-out mk/programs.mk,$(sort $(wildcard mk/*.mk))) mk/programs.mk

all: $(DEFAULT_TARGETS)
$(BOARD_TARGETS): %: build/%/perch
host: build/host/perch-host

clean:
	rm -rf build

help:
	@echo 'all (default)          perch for every board, and perch-host'
	@echo 'aarch64 armv7 x86_64   build/TARGET/perch'
	@echo 'host                   build/host/perch-host'
	@echo 'demo                   the whole story, on an emulated board'
	@echo 'test test-all unit     the tests; also the slow ones; only the unit tests'
	@echo 'test-NAME              the tests of one feature or layer, such as test-lock'
	@echo 'fuzz faults            each fuzzer for ten minutes; every injected fault (slow)'
	@echo 'bench                  speed and memory, against other tools'
	@echo 'lint lint-changed      the linters, on all files or on the changed ones'
	@echo 'format                 reformat the C files'
	@echo "remote-syntax          after a change of perch's options, tell perch-host remote"
	@echo 'install uninstall      under DESTDIR and PREFIX (/usr/local)'
	@echo 'dist distcheck         pack a release into build/dist; check one from a clone (slow)'
	@echo 'sources                gather what an offline build needs into sources/'
	@echo 'clean                  remove build/; the cache of libraries stays'
