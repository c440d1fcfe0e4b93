# The released static binary. `make dist` fills in the version and the checksums.

SUMMARY = "A profiler for embedded Linux"
LICENSE = "MIT & LGPL-3.0-or-later & LGPL-2.1-only & GPL-2.0-with-GCC-exception & BSD-3-Clause & X11 & Zlib"
LIC_FILES_CHKSUM = "file://LICENSE;md5=@LICENSE_MD5@"

SRC_URI = "${PERCH_SITE}/perch-${PV}-boards.tar.gz"
SRC_URI[sha256sum] = "@SHA256@"

COMPATIBLE_HOST = "(aarch64|arm|x86_64)-.*linux.*"
PERCH_CPU = "${TARGET_ARCH}"
PERCH_CPU:arm = "armv7"

INHIBIT_DEFAULT_DEPS = "1"
INHIBIT_PACKAGE_STRIP = "1"
INHIBIT_PACKAGE_DEBUG_SPLIT = "1"
INHIBIT_SYSROOT_STRIP = "1"
INSANE_SKIP:${PN} += "already-stripped ldflags"

do_configure[noexec] = "1"
do_compile[noexec] = "1"

do_install() {
    install -D -m 0755 ${S}/${PERCH_CPU}/perch ${D}${bindir}/perch
    install -D -m 0644 -t ${D}${docdir}/perch ${S}/LICENSE ${S}/THIRD-PARTY-NOTICES
}
