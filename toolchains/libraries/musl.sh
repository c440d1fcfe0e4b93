# shellcheck shell=bash disable=SC2034
version=1.2.5
sha256=a9a118bbe84d8764da0ea0d28b3ab3fae8477fc7e4085d90102b8596fc7c75e4
pool=m/musl/musl_$version.orig.tar.gz
upstream=https://musl.libc.org/releases/musl-$version.tar.gz
licence=MIT
notices=COPYRIGHT

build() {
    ./configure --prefix=/ --disable-shared --disable-wrapper \
        --enable-optimize=internal,malloc,string
    make -j "$JOBS" AR="$AR" RANLIB="$RANLIB" DESTDIR="$PREFIX" install-libs install-headers
}
