# shellcheck shell=bash disable=SC2034
version=59
sha256=062279922805f5e9a369551a08d5ddb506140fe50774183ffdbb7c22bb97e3f4
pool=libi/libinih/libinih_$version.orig.tar.gz
upstream=https://github.com/benhoyt/inih/archive/refs/tags/r$version.tar.gz
licence=BSD-3-Clause
notices=LICENSE.txt

build() {
    # The settings go into the header, since they change the handler's type. Without multi-line
    # values, an indented key is still a key.
    define_macros INI_HANDLER_LINENO INI_ALLOW_BOM INI_ALLOW_MULTILINE=0 INI_MAX_LINE=8192 |
        cat - ini.h >configured.h
    mv configured.h ini.h
    compile_archive inih -- ini.c
    install_headers . ini.h
}
