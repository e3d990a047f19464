#!/bin/bash
# Call sites that are first used in a race, a signal handler, a forked child and a library that is then closed;
# kinds that are described at run time; and records that do not fit their layout.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"

host() {
    rm -rf dumps
    "$UTRACE_BUILD/tests/programs/record_hosts" "$@" >printed
    expect_status 0 utrace decode dumps
    expect_empty err
    sed 's/.* queue/queue/' out >records
}

host race
expect_equal "$(grep -Ec '^queue kind[0-9]+: i=[0-9]+$' records)" 1200
expect_equal "$(grep -c '^queue shared: thread=0x' records)" 4
expect_match records '^queue handler: number=10$'

host fork
diff - records <<'END'
queue inherited: side="parent"
queue: new in the child
queue inherited: side="child"
END

$CC -DPLUGIN -shared -fPIC -I"$UTRACE_SRC/include" "$UTRACE_SRC/tests/programs/record_hosts.c" -o plugin.so
host plugin ./plugin.so
rm plugin.so
expect_status 0 utrace decode --call-site dumps
expect_empty err
expect_equal "$(grep -c 'queue plugin: round=[01] from="a library" at plugin_run (record_hosts.c:[0-9]*)$' out)" 2
expect_equal "$(grep -c 'queue: round [01] at plugin_run' out)" 2

host describe
diff - printed <<'END'
cannot submit 8 bytes: the kind's fields take 9
cannot submit a null kind
cannot describe '': its name must hold 1 to 4096 bytes
cannot describe 'twice': two fields have one name
cannot describe 'odd': the type of a field is unknown
cannot describe 'wide': it has more than 255 fields
END
utrace decode --call-site --struct step dumps >out
expect_match out 'step: phase=started "op name"="sum" ok=true at loop \(train.py:12\)$'
expect_match records '^queue empty:$'

rm -r dumps
"$UTRACE_BUILD/tests/programs/record_hosts" misfit
expect_status 0 utrace decode dumps
expect_equal "$(wc -l <err)" 1
expect_match err "object 'typed', struct 'pair': a record of 12 bytes does not fit the struct's 8"
