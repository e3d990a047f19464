# shellcheck shell=bash disable=SC2034
# Builds utrace and the runtime's tests for AArch64. Needs common.sh and debian.sh.

CROSS_UNITS=(tests/unit/{api,budget,clock,records}_test)
CROSS_PROGRAMS=(tests/stress/concurrency tests/guest/host tests/programs/timeline samples/minimal/minimal
    samples/accelerator/accelerator tests/programs/stack_crashes)
CROSS_PACKAGES=(liblz4-dev libnuma-dev libxxhash-dev libcunit1-dev libyaml-dev libdw-dev libelf-dev zlib1g-dev libzstd-dev
    libiberty-dev liblzma-dev libbz2-dev libjson-c-dev nettle-dev libprotobuf-c-dev libsqlite3-dev)
CROSS_ROOT=$CACHE/arm64
CROSS_SEARCH=$CROSS_ROOT/usr/lib/aarch64-linux-gnu:$CROSS_ROOT/lib/aarch64-linux-gnu

unpack_cross_libraries() {
    local runtimes link target
    private_apt apt-get arm64 -qq update
    # Each -dev package depends on exactly its own version of the library.
    mapfile -t runtimes < <(private_apt apt-cache arm64 show --no-all-versions "${CROSS_PACKAGES[@]}" | grep '^Depends:' |
        grep -Eo '[a-z0-9.+-]+ \(= ' | cut -d' ' -f1 | sort -u)
    unpack_packages arm64 "$CROSS_ROOT" "${CROSS_PACKAGES[@]}" "${runtimes[@]}"
    find "$CROSS_ROOT" -type l -lname '/*' -printf '%p %l\n' | while read -r link target; do
        ln -sf "$CROSS_ROOT$target" "$link"
    done
}

# cross_build [TARGET...]: in the folder `cross`, which it enters.
cross_build() {
    need aarch64-linux-gnu-gcc aarch64-linux-gnu-g++ apt-get
    [[ -d $CROSS_ROOT ]] || unpack_cross_libraries
    local libraries=$CROSS_ROOT/usr/lib/aarch64-linux-gnu headers=$CROSS_ROOT/usr/include
    mkdir cross
    cd cross || exit
    PKG_CONFIG_SYSROOT_DIR=$CROSS_ROOT PKG_CONFIG_LIBDIR=$libraries/pkgconfig "$UTRACE_SRC/configure" --quiet --enable-werror \
        --host=aarch64-linux-gnu --build="$("$UTRACE_SRC/build-aux/config.guess")" --disable-static CC=aarch64-linux-gnu-gcc \
        PKG_CONFIG="$(command -v pkg-config)" CFLAGS=-O1 CPPFLAGS="-isystem $headers -isystem $headers/aarch64-linux-gnu" \
        LDFLAGS="-L$libraries -Wl,-rpath-link,$CROSS_SEARCH"
    MAKEFLAGS="-s -j$(nproc) V=1 LIBTOOLFLAGS=--silent"
    export MAKEFLAGS
    make
    make "${CROSS_UNITS[@]}" "${CROSS_PROGRAMS[@]}" "$@"
}
