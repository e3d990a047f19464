#!/bin/bash
# Boots Debian's AArch64 kernel, and runs all the runtime's tests in it, those that qemu-user cannot run included.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"
# shellcheck source=tests/machines/debian.sh
. "$UTRACE_SRC/tests/machines/debian.sh"
# shellcheck source=tests/machines/cross.sh
. "$UTRACE_SRC/tests/machines/cross.sh"
need qemu-system-aarch64 cpio

system=$CACHE/arm64-system
kernel=$CACHE/arm64-kernel
if [[ ! -d $kernel ]]; then
    private_apt apt-get arm64 -qq update
    mapfile -t packages < <(private_apt apt-get arm64 --simulate --no-install-recommends install base-files bash dash coreutils \
        diffutils findutils grep sed mount util-linux strace jq gcc python3-dev libc-bin libstdc++6 "${CROSS_PACKAGES[@]}" |
        awk '$1 == "Inst" { print $2 }')
    unpack_packages arm64 "$system" "${packages[@]}"
    unpack_packages arm64 "$kernel" "$(cloud_kernel_package arm64)"
fi

cross_build tests/guest/{loader,scarce_heap,embedded.la}
tests=("${CROSS_UNITS[@]}" "$UTRACE_SRC"/tests/{stress/concurrency.sh,command/timeline.sh}
    "$UTRACE_SRC"/tests/guest/{bounds,crashes,ends,failures,forks,places,plugins}.py)

# Both trees keep their paths, since the programs hold those of their libraries.
root=$WORK/root
cp -a "$system" "$root"
mkdir -p "$root$PWD" "$root$UTRACE_SRC"
cp -a . "$root$PWD"
cp -a "$UTRACE_SRC"/{include,runtime,schema,tests} "$root$UTRACE_SRC"
[[ -e $root/usr/bin/sed ]] || ln -s /bin/sed "$root/usr/bin/sed" # Where libtool's wrappers expect it.
chmod 1777 "$root/tmp"
chmod 755 "$root$WORK"
cat >"$root/init" <<END
#!/bin/bash
export PATH=/usr/bin:/bin:/usr/sbin:/sbin CC=gcc CFLAGS=-O1 PYTHONDONTWRITEBYTECODE=1
export UTRACE_SRC=${UTRACE_SRC@Q} UTRACE_BUILD=${PWD@Q}
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
mkdir /dev/shm
mount -t tmpfs shm /dev/shm
ln -s /proc/self/fd /dev/fd
cd "\$UTRACE_BUILD"
for test in ${tests[*]@Q}; do
    case \$test in *.py) runner=python3 ;; *.sh) runner=bash ;; *) runner=env ;; esac
    if \$runner "\$test" </dev/null; then echo "PASS: \$test"; else echo "FAIL: \$test"; fi
done
echo o >/proc/sysrq-trigger
sleep 60
END
chmod +x "$root/init"
(cd "$root" && find . | cpio --quiet -o -H newc -R 0:0) >initrd

timeout 3600 qemu-system-aarch64 -machine virt -accel tcg -cpu neoverse-n1 -m 4G -smp 2 -nic none -display none -no-reboot \
    -kernel "$(find "$kernel" -name 'vmlinuz-*')" -initrd initrd -append 'console=ttyAMA0 quiet panic=-1' \
    -serial file:console </dev/null
[[ $(grep -c '^PASS: ' console) == "${#tests[@]}" ]] || fail "$(cat console)"
grep '\.\.\. skipped' console || true
echo "AArch64 kernel: ${#tests[@]} test programs passed"
