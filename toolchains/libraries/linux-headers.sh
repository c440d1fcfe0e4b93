# shellcheck shell=bash disable=SC2034
# The kernel's interface headers, which musl does not ship: those of an installed compiler.

# kernel_header_folder linux|asm|asm-generic
kernel_header_folder() {
    # shellcheck disable=SC2086 # it may hold flags
    ${TARGET_HEADERS_CC:-gcc} -M -include "$1/errno.h" -x c /dev/null | tr ' ' '\n' |
        sed -n "s|\(.*/$1\)/errno.h$|\1|p" | sed -n 1p
}

version=$(awk '/LINUX_VERSION_CODE/ { print int($3 / 65536) "." int($3 / 256) % 256 }' \
    "$(kernel_header_folder linux)/version.h")

build() {
    for folder in linux asm asm-generic; do
        cp -RL "$(kernel_header_folder $folder)" "$PREFIX/include/$folder"
    done
}
