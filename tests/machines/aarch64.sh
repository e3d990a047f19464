#!/bin/bash
# Cross-builds for AArch64, runs the runtime's tests under qemu-user, and has this machine's `utrace` read what
# they write. qemu-user keeps the host's memory ordering; tests/model covers the weaker one.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"
# shellcheck source=tests/machines/debian.sh
. "$UTRACE_SRC/tests/machines/debian.sh"
# shellcheck source=tests/machines/cross.sh
. "$UTRACE_SRC/tests/machines/cross.sh"
need qemu-aarch64 jq gdb-multiarch

# shellcheck disable=SC2119
cross_build
# Left to aarch64_kernel.sh: tests of resource limits, which the emulator meets itself, of system calls that fail,
# and of faults that the crash handler queues again, which it cannot deliver.
scripts=('bash tests/stress/concurrency.sh' 'bash tests/command/timeline.sh' 'python3 tests/guest/ends.py'
    'python3 tests/guest/forks.py' 'python3 tests/guest/crashes.py -k sent -k repaired_faults_leave -k null'
    'python3 tests/guest/bounds.py Dumps DeadRings' 'bash tests/command/stacks.sh AgainstGdb Damage.test_a_damaged_stack_gives_the_frames_that_are_sure')

# Each program's libtool wrapper becomes one that starts the emulator, and `utrace` this machine's own.
for program in utrace "${CROSS_UNITS[@]}" "${CROSS_PROGRAMS[@]}"; do
    binary=$PWD/$(dirname "$program")/.libs/$(basename "$program")
    [[ -f $binary ]] || { mkdir -p "$(dirname "$binary")" && mv "$program" "$binary"; }
    printf '#!/bin/sh\nexec qemu-aarch64 -L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH=%q %q "$@"\n' "$PWD/.libs:$CROSS_SEARCH" "$binary" >"$program"
    chmod +x "$program"
done
mv utrace utrace-aarch64
ln -s "$UTRACE_BUILD/utrace" utrace

running=()
for unit in "${CROSS_UNITS[@]}"; do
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
echo "AArch64: $((${#CROSS_UNITS[@]} + ${#scripts[@]})) test programs passed, and $(wc -l <decoded) records decode alike on both machines"
