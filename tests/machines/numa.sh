#!/bin/bash
# Boots a guest with two NUMA nodes, and compares where the kernel has each lane with what `utrace info` says.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"
# shellcheck source=tests/machines/debian.sh
. "$UTRACE_SRC/tests/machines/debian.sh"
need qemu-system-x86_64 cpio jq apt-get

guest=$CACHE/guest
if [[ ! -d $guest ]]; then
    private_apt apt-get amd64 -qq update
    unpack_packages amd64 "$guest" "$(cloud_kernel_package amd64)" busybox-static
fi

mkdir -p root/{proc,sys,dev}
find "$guest" -type f -path '*bin/busybox' -exec cp {} root/busybox \;
$CC -O2 -D_GNU_SOURCE -static -I"$UTRACE_SRC" -I"$UTRACE_SRC/include" "$UTRACE_SRC/tests/machines/numa_guest.c" \
    -Wl,--undefined=UtraceCreate,--undefined=mbind "$UTRACE_BUILD/.libs/libutrace.a" -llz4 -lnuma -pthread -o root/numa_guest 2>link.log ||
    fail "$(cat link.log)"
cat >root/init <<'END'
#!/busybox sh
/busybox mount -t proc proc /proc
/busybox mount -t sysfs sys /sys
/busybox mount -t devtmpfs dev /dev
/busybox mkdir /dev/shm
/busybox mount -t tmpfs shm /dev/shm
export UTRACE_BUDGET=2M UTRACE_DIR=/out
/busybox mkdir /out
/numa_guest >>/out/writers && UTRACE_RING_DIR=/proc/none /numa_guest >>/out/writers && echo done >/out/done
/busybox tar -c -C /out . | /busybox base64 >/dev/ttyS1
/busybox poweroff -f
END
chmod +x root/init
(cd root && find . | cpio --quiet -o -H newc) >initrd

timeout 300 qemu-system-x86_64 -accel tcg -cpu max -m 512M -smp 2,sockets=2 -nic none -display none -no-reboot \
    -object memory-backend-ram,id=m0,size=256M -numa node,nodeid=0,cpus=0,memdev=m0 \
    -object memory-backend-ram,id=m1,size=256M -numa node,nodeid=1,cpus=1,memdev=m1 \
    -kernel "$(find "$guest" -name 'vmlinuz-*')" -initrd initrd -append 'console=ttyS0 quiet panic=-1' \
    -serial file:console -serial file:result </dev/null
mkdir results
tr -d '\r' <result | base64 -d | tar -x -m -C results || fail "$(cat console)"
[[ -f results/done ]] || fail "$(cat results/writers console)"

utrace info --format json results >described
expect_equal "$(jq -r .backing described | sort | xargs)" 'file memfd'
expect_equal "$(wc -l <results/writers)" 6
while read -r tid node; do
    expect_equal "$(jq -r ".lanes[] | select(.tid == $tid) | \"\(.node) \(.writer_node) \(.placement)\"" described)" "$node $node bound"
done <results/writers
expect_equal "$(jq -c '[.lanes[].moves] | max' described | xargs)" '3 3'
echo "NUMA: every page was on its writer's node, and utrace info agrees (counter: $(jq -r .clock.counter described | uniq))"
