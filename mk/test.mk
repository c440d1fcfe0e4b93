# Unit tests, fuzzers, system tests, benchmarks and the demo.

.PHONY: unit unit-programs fuzzers test bench demo

UNIT_PROGRAMS := $(patsubst tests/unit/%.c,build/check/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c))
FUZZERS := $(patsubst tests/fuzz/%.c,build/check/%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SUPPORT := $(filter-out tests/fuzz/fuzz_%,$(wildcard tests/fuzz/*.c))

# One-step targets build in parallel unless the user has chosen a number of jobs.
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

build/check/libsupport.a: $(patsubst %.c,build/check/%.o,$(UNIT_SUPPORT) $(FUZZ_SUPPORT))
	$(Q)mkdir -p $(@D) && rm -f $@ && $(call tool,ar) qcsD $@ $^

# LDFLAGS_test_NAME adds to one program's link, for instance -Wl,--wrap=malloc.
build/check/test_%: build/check/tests/unit/test_%.o build/check/libsupport.a build/check/libperch.a
	$(call show,LINK,$@)
	$(Q)$(LINK) $(LDFLAGS_$(@F)) -o $@ $^ $(LINK_LIBRARIES) -lcmocka

build/check/fuzz_%: build/check/tests/fuzz/fuzz_%.o build/check/libsupport.a build/check/libperch.a
	$(call show,LINK,$@)
	$(Q)$(LINK) $(LDFLAGS_$(@F)) -fsanitize=fuzzer -o $@ $^ $(LINK_LIBRARIES) -lcmocka

unit-programs: $(UNIT_PROGRAMS)
fuzzers: $(FUZZERS)

unit: unit-programs
	$(Q)$(PYTHON) tests/run.py $(UNIT_PROGRAMS)

test:
	$(Q)toolchains/install-packages.sh all
	$(Q)$(MAKE) $(PARALLEL) $(BOARD_TARGETS) host unit-programs fuzzers
	$(Q)qemu/prepare
	$(Q)$(PYTHON) tests/run.py --pytest tests/system $(UNIT_PROGRAMS)

bench:
	$(Q)toolchains/install-packages.sh all
	$(Q)$(MAKE) $(PARALLEL) $(BOARD_TARGETS) host
	$(Q)status=0; for script in $(wildcard tests/bench/bench_*.py); do \
	    echo "== $$script"; $(PYTHON) $$script || status=1; done; exit $$status

demo:
	+$(Q)qemu/demo.sh
