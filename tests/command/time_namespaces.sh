#!/bin/bash
# Processes in different time namespaces keep their order, and stand on the machine's boot clock.
# shellcheck source=tests/support/live.sh
. "$UTRACE_SRC/tests/support/live.sh"
# shellcheck source=tests/support/stranger.sh
. "$UTRACE_SRC/tests/support/stranger.sh"
need_stranger

elsewhere=(unshare --time --boottime 1000 --monotonic 700 --fork)
((EUID == 0)) || elsewhere+=(--map-root-user)
"${elsewhere[@]}" true 2>/dev/null || skip "cannot make a time namespace"

before=$(cut -d' ' -f1 /proc/uptime)
"${elsewhere[@]}" "$PUPPET" "submit first 1" "report first" </dev/null
"$PUPPET" "submit second 1" "report second" </dev/null
"${elsewhere[@]}" "$PUPPET" "submit third 1" "report third" </dev/null
after=$(cut -d' ' -f1 /proc/uptime)
expect_equal "$(info '.identity.time_namespace' dumps | xargs -d '\n')" \
    "monotonic 700 0 boottime 1000 0 null monotonic 700 0 boottime 1000 0"

# expect_times PATH EARLIEST LATEST [OPTION...]: in ftrace text the records are in order, and within these seconds.
expect_times() {
    utrace convert -o - "$1" "${@:4}" | sed -nE 's/.*puppet-([0-9]+) .* ([0-9]+\.[0-9]+): tick.*/\1 \2/p' >stamps
    expect_equal "$(cut -d' ' -f1 stamps | xargs)" "$(for dump in dumps/*; do info .pid "$dump"; done | xargs)"
    awk "\$2 < $2 || \$2 > $3 + 0.01 || \$2 <= last { exit 1 } { last = \$2 }" stamps || fail "wrong times: $(<stamps)"
}
expect_times dumps "$before" "$after"
expect_times dumps 0 "$after" --clock mono

# Copies of the dumps. Those in `unnamed` lack the offsets, as those of release 0.1.0 do. In `stepped`
# the wall clock of the second process is an hour behind.
run_python - dumps/* <<'PYTHON'
import struct, sys
from pathlib import Path
import stranger
from dump_editing import encode, with_entries

def unnamed(number, kind, body):
    return body.replace(b"time_namespace", b"something_else")

def stepped(number, kind, body):
    if kind != stranger.ANCHORS or number != 1:
        return body
    return b"".join(struct.pack("<2Q3q", *rest, real - 3600 * 10**9) for *rest, real in struct.iter_unpack("<2Q3q", body))

for edit in unnamed, stepped:
    Path(edit.__name__).mkdir()
    for number, path in enumerate(sys.argv[1:]):
        blocks = with_entries(list(stranger.blocks(Path(path).read_bytes())), lambda *entry: edit(number, *entry))
        Path(edit.__name__, str(number)).write_bytes(encode(blocks))
PYTHON
expect_times stepped "$before" "$after"
# The monotonic clock cannot tell on the namespace that it is read in.
if [[ $(info .clock.counter unnamed/0) != monotonic ]]; then expect_times unnamed "$before + 1000" "$after + 1000"; fi
