# The names of system calls and errors, from the kernel headers of each compiler that is installed.
# The ARM builds leave out those of x86.

headers_cc = '$(or $($1_HEADERS_CC),$($1_CC))'
arm_COMPILERS = $(call headers_cc,aarch64) $(call headers_cc,armv7) none $(call headers_cc,host)
all_COMPILERS = $(foreach target,aarch64 armv7 x86_64 host,$(call headers_cc,$(target)))

build/generated/system_calls.settings: FORCE
	@mk/generate.sh lines $@ $(all_COMPILERS)

build/generated/system_calls_%.gz: mk/system_calls.sh build/generated/system_calls.settings
	$(call show,GENERATE,$@)
	$(Q)$< $($*_COMPILERS) >$(@:.gz=.txt) && gzip -9n <$(@:.gz=.txt) >$@

# Link-time optimisation would part its assembly from the code that names the labels.
CFLAGS_arch/system_calls.c := -fno-lto
ARM_TABLE_USERS := build/aarch64/arch/system_calls.o build/armv7/arch/system_calls.o
$(ARM_TABLE_USERS): build/generated/system_calls_arm.gz
$(ARM_TABLE_USERS): private CFLAGS_arch/system_calls.c := -fno-lto \
    -DSYSTEM_CALL_TABLES='"build/generated/system_calls_arm.gz"'
$(patsubst %,build/%/arch/system_calls.o,x86_64 host check races): build/generated/system_calls_all.gz
