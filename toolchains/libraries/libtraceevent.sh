# shellcheck shell=bash disable=SC2034
version=1.8.4
sha256=d4d206a9bf53f613f7e2e6bc10c8909c895456f2ea37e03f6741de77c9c9532f
pool=libt/libtraceevent/libtraceevent_$version.orig.tar.xz
upstream=https://git.kernel.org/pub/scm/libs/libtrace/libtraceevent.git/snapshot/libtraceevent-$version.tar.gz
upstream_sha256=dc456d4d2bf4b4cd4d0c737d3374a8093f9e5ca18c1d7fc2279a4bf41e613121
licence=LGPL-2.1-only
notices='LICENSES/LGPL-2.1 LICENSES/GPL-2.0' # the latter for a few headers of macros

build() {
    compile_archive traceevent -D_GNU_SOURCE -Iinclude -Iinclude/traceevent -- src/*.c
    install_headers traceevent include/traceevent/*.h
}
