#!/bin/bash
# Cross-builds for AArch64, runs the runtime's tests under qemu-user, and has this machine's `utrace` read what
# they write. qemu-user keeps the host's memory ordering; tests/model covers the weaker one.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"
# shellcheck source=tests/machines/debian.sh
. "$UTRACE_SRC/tests/machines/debian.sh"
need qemu-aarch64 aarch64-linux-gnu-gcc aarch64-linux-gnu-g++ jq apt-get

root=$CACHE/arm64
libraries=$root/usr/lib/aarch64-linux-gnu
if [[ ! -d $root ]]; then
    private_apt apt-get arm64 -qq update
    packages=(liblz4-dev libnuma-dev libxxhash-dev libcunit1-dev libyaml-dev libdw-dev libelf-dev zlib1g-dev libzstd-dev
        liblzma-dev libbz2-dev libjson-c-dev nettle-dev libprotobuf-c-dev)
    # Each -dev package depends on exactly its own version of the library.
    mapfile -t runtimes < <(private_apt apt-cache arm64 show --no-all-versions "${packages[@]}" | grep '^Depends:' |
        grep -Eo '[a-z0-9.+-]+ \(= ' | cut -d' ' -f1 | sort -u)
    unpack_packages arm64 "$root" "${packages[@]}" "${runtimes[@]}"
    find "$root" -type l -lname '/*' -printf '%p %l\n' | while read -r link target; do ln -sf "$root$target" "$link"; done
fi

mkdir cross
cd cross
search=$libraries:$root/lib/aarch64-linux-gnu
PKG_CONFIG_SYSROOT_DIR=$root PKG_CONFIG_LIBDIR=$libraries/pkgconfig "$UTRACE_SRC/configure" --quiet --enable-werror \
    --host=aarch64-linux-gnu --build="$("$UTRACE_SRC/build-aux/config.guess")" --disable-static CC=aarch64-linux-gnu-gcc \
    PKG_CONFIG="$(command -v pkg-config)" CFLAGS=-O1 CPPFLAGS="-isystem $root/usr/include -isystem $root/usr/include/aarch64-linux-gnu" \
    LDFLAGS="-L$libraries -Wl,-rpath-link,$search"
units=(tests/unit/{api,budget,clock,records}_test)
programs=(tests/stress/concurrency tests/guest/host samples/minimal/minimal samples/accelerator/accelerator)
# Left out: tests of resource limits, which the emulator meets itself, and of faults that the crash handler
# queues again, which it cannot deliver.
scripts=('bash tests/stress/concurrency.sh' 'python3 tests/guest/ends.py' 'python3 tests/guest/forks.py'
    'python3 tests/guest/crashes.py -k sent -k repaired_faults_leave -k null')
MAKEFLAGS="-s -j$(nproc) V=1 LIBTOOLFLAGS=--silent"
export MAKEFLAGS
make
make "${units[@]}" "${programs[@]}"

# Each program's libtool wrapper becomes one that starts the emulator, and `utrace` this machine's own.
for program in utrace "${units[@]}" "${programs[@]}"; do
    binary=$PWD/$(dirname "$program")/.libs/$(basename "$program")
    [[ -f $binary ]] || { mkdir -p "$(dirname "$binary")" && mv "$program" "$binary"; }
    printf '#!/bin/sh\nexec qemu-aarch64 -L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH=%q %q "$@"\n' "$PWD/.libs:$search" "$binary" >"$program"
    chmod +x "$program"
done
mv utrace utrace-aarch64
ln -s "$UTRACE_BUILD/utrace" utrace

running=()
for unit in "${units[@]}"; do
    "$unit" >"$unit.log" 2>&1 &
    running+=($!)
done
for script in "${scripts[@]}"; do
    read -ra words <<<"$script"
    UTRACE_BUILD=$PWD UTRACE_EMULATED=1 PYTHONDONTWRITEBYTECODE=1 "${words[0]}" "$UTRACE_SRC/${words[1]}" "${words[@]:2}" \
        >script.log 2>&1 || fail "$script: $(cat script.log)"
done
for unit in "${running[@]}"; do
    wait "$unit" || fail "$(cat tests/unit/*.log)"
done

UTRACE_KEEP=always samples/minimal/minimal
for folder in "$UTRACE_DIR" "$UTRACE_RING_DIR"; do
    utrace decode "$folder" >decoded
    expect_match decoded 'queue launch: addr=0x7f0012345000 id=7$'
    expect_equal "$(utrace info --format json "$folder" | jq -r .clock.counter)" cntvct
done
dump=$(samples/accelerator/accelerator 2>/dev/null)
utrace decode "$dump" >decoded
./utrace-aarch64 decode "$dump" | diff decoded -
echo "AArch64: $((${#units[@]} + ${#scripts[@]})) test programs passed, and $(wc -l <decoded) records decode alike on both machines"
