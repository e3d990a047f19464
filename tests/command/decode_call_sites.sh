#!/bin/bash
# Call sites from binaries, from --symbol-dir and from a pack; and what else a pack must keep.
# shellcheck source=tests/support/decode.sh
. "$UTRACE_SRC/tests/support/decode.sh"
need jq sqlite3 addr2line strip

cat >driver.c <<'END'
#include <utrace.h>
static TraHandle log_object;
static __attribute__((noinline)) void ring_doorbell(void)
{
    UtraceSubmit(log_object, "ring", 4);
    __asm__ volatile("");
}
int main(void)
{
    log_object = UtraceCreate(TRACER_TYPE_SCHEDULE, "log");
    UtraceSubmit(log_object, "start", 5);
    ring_doorbell();
    UtraceSubmitFrom(log_object, 0, "wild", 4, (const void *)0x1234);
    return UtraceSave(TRACER_TYPE_SCHEDULE, false) + OTHER;
}
END
build() {
    # shellcheck disable=SC2086
    $CC $CFLAGS $LDFLAGS -g -O1 -fPIE -pie -Wl,--build-id -DOTHER="$1" -I"$UTRACE_SRC/include" driver.c -o driver \
        -L"$UTRACE_BUILD/.libs" -Wl,--no-as-needed -lutrace -Wl,-rpath,"$UTRACE_BUILD/.libs"
}
build 0
./driver
./driver

expect_status 0 utrace decode --call-site dumps
expect_empty err
expect_match out ' log: start at main \(driver.c:11, driver\+0x[0-9a-f]+\)$'
expect_match out ' log: ring at ring_doorbell \(driver.c:5, driver\+0x[0-9a-f]+\)$'
expect_match out ' log: wild at 0x1234$'
mv out resolved
offset=$(json .site.offset --call-site --where 'text == ring' --last 1 dumps)
expect_equal "$(json '.site | "\(.function) \(.file):\(.line)"' --call-site --where 'text == ring' --last 1 dumps)" \
    "\"$(addr2line -f -e driver "$(printf %x $((offset - 1)))" | sed 's/ (disc.*//' | paste -s -d ' ')\""
expect_equal "$(sql "select distinct module, function, line from t where text = 'ring'" --call-site dumps)" \
    "$(pwd -P)/driver|ring_doorbell|5"

expect_status 0 utrace pack -o all.utrace dumps
expect_empty err

# A binary that was rebuilt is not believed; the old one is found by its build id.
mkdir old stripped
cp driver old/
strip -g -o stripped/driver driver
build 1
expect_status 0 utrace decode --call-site dumps
expect_match out ' log: ring at driver\+0x[0-9a-f]+$'
expect_equal "$(grep -c 'no binary for .*/driver .*--symbol-dir' err)" 1
utrace decode --symbol-dir old dumps | cmp - resolved
expect_status 1 utrace decode --symbol-dir absent dumps

# A pack needs no binary, and reads as its dumps do: alone, beside them, down a pipe, or packed again.
rm driver
expect_status 0 utrace decode --call-site all.utrace
expect_empty err
cmp out resolved
utrace decode --call-site dumps all.utrace | cmp - resolved
cmp <(utrace decode --format json --raw dumps) <(utrace decode --format json --raw all.utrace)
utrace pack -o - all.utrace | cmp - all.utrace

# Debug information that turns up later improves a pack.
utrace pack --symbol-dir stripped -o plain.utrace dumps
expect_status 0 utrace decode --call-site plain.utrace
expect_match out ' log: ring at ring_doorbell \(driver\+0x[0-9a-f]+\)$'
utrace pack --symbol-dir old -o - plain.utrace | utrace decode --call-site - | cmp - resolved

# A ring file goes in as a dump.
UTRACE_DIR=$WORK/unused UTRACE_KEEP=always old/driver
utrace pack -o ring.utrace rings
expect_equal "$(json .site.line --call-site ring.utrace)" '11 5 null'

# A filtered pack is whole, and tells that records are missing.
utrace pack --where 'text == ring' -o rings.utrace all.utrace
expect_status 0 utrace decode --call-site rings.utrace
expect_match err 'warning: .* packed with filters'
grep ' ring at ' resolved | cmp - out
expect_status 1 utrace pack --pid 1 -o none.utrace all.utrace
expect_match err 'the filters leave no process'

# Nothing is replaced, and a failure leaves nothing.
cp all.utrace copy
expect_status 1 utrace pack -o all.utrace all.utrace
expect_match err 'all.utrace exists'
cmp all.utrace copy
expect_status 1 utrace pack -o new.utrace absent
expect_status 1 bash -c 'ulimit -f 1; utrace pack --symbol-dir old -o new.utrace dumps'
[[ ! -e new.utrace ]] || fail 'a failed pack left a file'
expect_status 2 utrace pack dumps

# Damage goes into the pack as it is: the same records come out, and the loss is still told.
dump=$(find dumps -type f | head -n 1)
size=$(stat -c %s "$dump")
for ((offset = 20; offset < size; offset += size / 12)); do
    rm -rf broken broken.utrace
    cp -r dumps broken
    chmod -R u+w broken
    printf 'damage' | dd of="broken/${dump#dumps/}" bs=1 seek=$offset conv=notrunc status=none
    expect_status 3 utrace decode --symbol-dir old broken
    mv out salvaged
    expect_status 3 utrace pack --symbol-dir old -o broken.utrace broken
    expect_status 3 utrace decode --call-site broken.utrace
    cmp out salvaged
done
