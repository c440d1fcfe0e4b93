# Installing, and packing a release.

.PHONY: install uninstall dist distcheck sources remote-syntax

PREFIX ?= /usr/local
DIST_DIR ?= build/dist
INSTALLED = $(DESTDIR)$(PREFIX)
INSTALLED_BOARDS := $(filter $(BOARD_TARGETS),$(DEFAULT_TARGETS))

# A program's main file, linked with packaging/describe, prints its tables instead of running.
DESCRIBE_OBJECTS := $(patsubst %.c,%.o,$(wildcard packaging/describe/*.c))
CFLAGS_packaging/describe/describe.c := -fno-lto # it would drop the wrapper as unused
DESCRIBERS := build/$(HOST_CPU)/describe build/host/describe

build/$(HOST_CPU)/describe: build/$(HOST_CPU)/src/main/perch.o
build/host/describe: build/host/src/main/perch_host.o
$(DESCRIBERS): build/%/describe: $(addprefix build/%/,$(DESCRIBE_OBJECTS) libperch.a)
	$(call show,LINK,$@)
	$(Q)$(LINK) -Wl,--wrap=program_run -o $@ $(filter %.o,$^) $(filter %.a,$^) $(LINK_LIBRARIES)

build/share/man1/perch.1: $(DESCRIBERS)
	$(Q)rm -rf $(@D) && mkdir -p $(@D)
	$(Q)cd $(@D) $(foreach program,$^,&& ../../../$(program) manual)

build/share/completions/perch: build/$(HOST_CPU)/describe
build/share/completions/perch-host: build/host/describe
build/share/completions/perch build/share/completions/perch-host: packaging/describe/completion.bash
	$(Q)mkdir -p $(@D) && { $(filter %/describe,$^) completion && cat $(filter %.bash,$^); } >$@

# The file is committed, so that perch-host builds without perch.
remote-syntax: build/$(HOST_CPU)/describe
	$(Q)$< syntax >src/feature/remote/host/assets/board_syntax.txt

build/share/THIRD-PARTY-NOTICES: packaging/libraries.sh $(wildcard toolchains/libraries/*.sh)
	$(Q)mkdir -p $(@D) && packaging/libraries.sh notices >$@

INSTALL_INPUTS := $(DEFAULT_TARGETS) build/share/man1/perch.1 build/share/THIRD-PARTY-NOTICES \
    build/share/completions/perch build/share/completions/perch-host

install: $(INSTALL_INPUTS)
	$(call show,INSTALL,'$(INSTALLED)')
	$(Q)install -D -t '$(INSTALLED)/bin' build/host/perch-host
	$(Q)for board in $(INSTALLED_BOARDS); do \
	    install -D -t '$(INSTALLED)/lib/perch/'$$board build/$$board/perch || exit; done
	$(Q)$(if $(filter $(HOST_CPU),$(INSTALLED_BOARDS)), \
	    ln -sf ../lib/perch/$(HOST_CPU)/perch '$(INSTALLED)/bin/perch')
	$(Q)install -D -m 644 -t '$(INSTALLED)/share/perch/services' packaging/services/*.service
	$(Q)install -D -m 644 -t '$(INSTALLED)/share/perch/prometheus' packaging/prometheus/*.yml
	$(Q)install -t '$(INSTALLED)/share/perch/services' packaging/services/S99perch-watch
	$(Q)install -D -m 644 -t '$(INSTALLED)/share/man/man1' build/share/man1/*.1
	$(Q)install -D -m 644 -t '$(INSTALLED)/share/bash-completion/completions' \
	    build/share/completions/*
	$(Q)install -D -m 644 -t '$(INSTALLED)/share/doc/perch' \
	    LICENSE build/share/THIRD-PARTY-NOTICES $(wildcard README.md CHANGELOG.md)
	$(Q)for page in $$(find docs -type f); do \
	    install -D -m 644 $$page '$(INSTALLED)/share/doc/perch/'$$page || exit; done

uninstall:
	$(Q)[ ! -d '$(INSTALLED)' ] || { cd '$(INSTALLED)' && rm -rf lib/perch share/perch share/doc/perch \
	    bin/perch bin/perch-host share/man/man1/perch.1 share/man/man1/perch-*.1 \
	    share/bash-completion/completions/perch share/bash-completion/completions/perch-host; }

dist: $(INSTALL_INPUTS)
	$(Q)rm -rf '$(DIST_DIR)'/root '$(DIST_DIR)'/work '$(DIST_DIR)'/*perch[-_]*.tar.gz \
	    '$(DIST_DIR)'/perch_*.deb '$(DIST_DIR)'/SHA256SUMS
	$(Q)$(MAKE) --silent install DESTDIR='$(DIST_DIR)/root' PREFIX=/usr >/dev/null
	$(Q)SOURCE_DATE_EPOCH=$(COMMIT_TIME) packaging/dist.sh '$(DIST_DIR)' $(VERSION) $(COMMIT)

distcheck:
	$(Q)packaging/distcheck.sh

sources:
	$(Q)packaging/libraries.sh sources sources
	@echo "The libraries' tarballs are in sources/, where the build looks first."
