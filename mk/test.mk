# Unit tests, fuzzers, system tests, benchmarks and the demo.

.PHONY: unit unit-programs fuzzers fragile-programs test test-all fuzz faults bench demo

UNIT_SOURCES := $(wildcard tests/*/test_*.c tests/feature/*/test_*.c)
UNIT_PROGRAMS := $(UNIT_SOURCES:%.c=build/check/%)
UNIT_SUPPORT := $(wildcard tests/support/*.c)
FUZZERS := $(patsubst tests/fuzz/%.c,build/check/%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SUPPORT := $(filter-out tests/fuzz/fuzz_%,$(wildcard tests/fuzz/*.c))

# One-step targets build in parallel unless the user has chosen a number of jobs.
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

build/check/libsupport.a: $(patsubst %.c,build/check/%.o,$(UNIT_SUPPORT) $(FUZZ_SUPPORT))
	$(Q)mkdir -p $(@D) && rm -f $@ && $(call tool,ar) qcsD $@ $^

build/check/frames.%: tests/support/frames_%.S tests/support/frames.inc
	$(Q)mkdir -p $(@D) && $($*_CC) -nostdlib -static -no-pie -Wl,-Ttext-segment=0x400000 \
	    -Wl,--eh-frame-hdr,-z,noexecstack -o $@ $<

# LDFLAGS_test_NAME adds to one program's link, for instance -Wl,--wrap=malloc.
LDFLAGS_test_agent_refusals := -Wl,--wrap=sysfs_read
$(UNIT_PROGRAMS): %: %.o build/check/libsupport.a build/check/libperch.a | $(BOARD_TARGETS:%=build/check/frames.%)
	$(call show,LINK,$@)
	$(Q)$(LINK) $(LDFLAGS_$(@F)) -o $@ $^ $(LINK_LIBRARIES) -lcmocka

build/check/fuzz_%: build/check/tests/fuzz/fuzz_%.o build/check/libsupport.a build/check/libperch.a
	$(call show,LINK,$@)
	$(Q)$(LINK) $(LDFLAGS_$(@F)) -fsanitize=fuzzer -o $@ $^ $(LINK_LIBRARIES) -lcmocka

# The shipped objects, with an allocator that fails on request.
CFLAGS_src/base/memory_guard.c := -fno-lto
CFLAGS_tests/faults/fail_allocation.c := -fno-lto
FRAGILE_OBJECTS = $(addprefix build/$1/,fragile_guard.o tests/faults/fail_allocation.o libperch.a)

build/%/fragile_guard.o: build/%/src/base/memory_guard.o
	$(Q)$(call tool,objcopy) --redefine-sym __real_malloc=fragile_malloc \
	    --redefine-sym __real_calloc=fragile_calloc --redefine-sym __real_realloc=fragile_realloc $< $@

build/%/perch.fragile: build/%/src/main/perch.o $(call FRAGILE_OBJECTS,%)
	$(link_program)

build/host/perch-host.fragile: build/host/src/main/perch_host.o $(call FRAGILE_OBJECTS,host)
	$(link_program)

fragile-programs: $(foreach cpu,aarch64 $(HOST_CPU),build/$(cpu)/perch.fragile) \
                  build/host/perch-host.fragile
LDFLAGS_fuzz_trace := -Wl,--wrap=trial_survives,--undefined=__wrap_trial_survives
LDFLAGS_fuzz_commands := $(LDFLAGS_fuzz_trace)

unit-programs: $(UNIT_PROGRAMS)
fuzzers: $(FUZZERS)

unit: unit-programs
	$(Q)$(PYTHON) tests/run_all.py $(UNIT_PROGRAMS)

define prepare_tests
$(Q)toolchains/install-packages.sh all $(if $(filter test-all,$@),slow)
+$(Q)$(MAKE) $(PARALLEL) $(BOARD_TARGETS) host unit-programs fuzzers fragile-programs \
    build/races/perch.unstripped
$(Q)qemu/prepare $1
endef

test test-all:
	$(call prepare_tests)
	$(Q)$(PYTHON) tests/run_all.py $(if $(filter test,$@),--quick) --pytest tests $(UNIT_PROGRAMS)

# `make test-lock` runs tests/feature/lock, and `make test-unwind` runs tests/unwind.
test-%: FOLDER = $(or $(wildcard tests/$* tests/feature/$*),$(error no folder of tests is named $*))
test-%: PROGRAMS = $(filter build/check/$(FOLDER)/%,$(UNIT_PROGRAMS))
test-%: FORCE
	+$(Q)$(MAKE) $(PARALLEL) $(BOARD_TARGETS) host $(PROGRAMS) \
	    $(if $(filter fuzz,$*),fuzzers) $(if $(filter main,$*),fragile-programs) \
	    $(if $(filter record,$*),build/races/perch.unstripped)
	$(Q)$(PYTHON) tests/run_all.py $(if $(wildcard $(FOLDER)/test_*.py),--pytest $(FOLDER)) $(PROGRAMS)

# The long forms of two tests that `make test` runs briefly.
FUZZ_SECONDS ?= 600

fuzz:
	$(call prepare_tests,a53 a7)
	$(Q)FUZZ_SECONDS=$(FUZZ_SECONDS) $(PYTHON) -m pytest -v -rP tests/fuzz/test_fuzzers.py

faults:
	$(call prepare_tests,a53)
	$(Q)EVERY_FAULT=1 $(PYTHON) -m pytest -v tests/main/test_faults.py

bench:
	$(Q)toolchains/install-packages.sh all
	$(Q)$(MAKE) $(PARALLEL) $(BOARD_TARGETS) host
	$(Q)status=0; for script in $(wildcard tests/bench/bench_*.py); do \
	    echo "== $$script"; $(PYTHON) $$script || status=1; done; exit $$status

demo:
	+$(Q)qemu/demo.sh
