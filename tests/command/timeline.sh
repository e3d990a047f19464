#!/bin/bash
# The track event library, as `utrace decode` sees it. timeline_sql.sh checks the export.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"

# record SCENARIO [ARGUMENT]: leaves the decoded dumps in a file of the scenario's name.
record() {
    rm -rf dumps
    "$UTRACE_BUILD/tests/programs/timeline" "$@" >said
    utrace decode dumps >"$1"
}

# bytes_in FILE HEX
bytes_in() {
    od -An -v -tx1 "$1" | tr -d '\n' | grep -c "$2" || true
}

record extras
expect_match extras 'begin: category="work" name="outer" flag=true count=4611686018427387904 delta=-9223372036854775808'
expect_match extras 'counter: category="work" track="watts" value=71.5'
expect_match extras 'state: category="work" name="boost" track="power"'
expect_no_match extras trimmed

# What Perfetto's SQL does not show: 32-bit fields, and a track's rank and merge key.
utrace convert --to perfetto -i dumps -o extras.pftrace
expect_equal "$(bytes_in extras.pftrace 'a5 38 04 03 02 01 ad 38 00 00 80 3f')" 1
expect_no_match extras.pftrace 'merge key'
UTRACE_PERFETTO_HEADERS=57 record extras
utrace convert --to perfetto -i dumps -o extras.pftrace
expect_equal "$(bytes_in extras.pftrace '60 fb ff ff ff ff ff ff ff ff 01 78 03 82 01 09 6d 65 72 67 65')" 1

record bad
expect_equal "$(wc -l <bad) $(grep -c '\[trimmed\]$' bad)" '18 16'
expect_match bad 'name="unknown extras" kept=1'
expect_match bad 'name="unknown step" track="known"'
expect_equal "$(grep -o 'name="xé[^"]*"' bad | wc -c)" $((4095 + 8))
expect_equal "$(grep -o 'first="[^"]*" third=3' bad | wc -c)" $((32768 + 17))
utrace info dumps >summary
expect_match summary '16 .*(trimmed|track events)|trimmed.* 16'

record structs
expect_equal "$(cut -d' ' -f4,5 structs | head -n 2 | xargs)" 'track_events begin: queue launch:'

# Names that never repeat fill the catalog's share, and then travel in their events.
UTRACE_BUDGET=2M UTRACE_KEEP=always record unique
(($(du -k rings/*.ring | cut -f1) <= 2048)) || fail "the ring outgrew its budget"
(($(wc -l <unique) > 500)) || fail "too few events were kept"
expect_equal "$(grep -cvE 'name="unique name ([0-9]+)" track="leaf" .*unique name \1"?=\1$' unique)" 0
expect_match unique 'unique name 299999'
rm -r rings

record race
expect_equal "$(grep -cvE 'name="(name [0-9]+)" track="\1" echo=" *\1"$|name="tick" signal=27$' race)" 0
(($(wc -l <race) > 4000)) || fail "too few events were kept"

record fill
expect_equal "$(($(wc -l <fill) / 1024))" 4
record fill 1024
expect_equal "$(($(wc -l <fill) / 1024))" 16

# switched: the events of the follow scenario, as category:name.
switched() {
    sed -E 's/.*category="([^"]*)" name="([^"]*)"/\1:\2/' follow | xargs
}

UTRACE_ENABLE=other record follow <<<start
expect_equal "$(switched)" other:start
UTRACE_ENABLE='-oth*' record follow <<<start
expect_equal "$(switched)" 'work:from callback work:start plugin:start'

rm -r dumps
mkfifo input
"$UTRACE_BUILD/tests/programs/timeline" follow <input >heard &
follower=$!
exec 3>input
say() {
    echo "$1" >&3
    wait_until grep -q "emitted $1" heard
}
heard_callbacks() {
    [[ $(grep callback heard | xargs) == "$1" ]]
}
say one
utrace disable "$follower" '*'
wait_until heard_callbacks 'callback 1 callback 0'
say two
utrace enable "$follower" 'plug*'
say three
utrace enable "$follower" work
wait_until heard_callbacks 'callback 1 callback 0 callback 1'
say four
exec 3>&-
wait "$follower"
utrace decode dumps >follow
expect_equal "$(switched)" \
    'work:from callback work:one other:one plugin:one plugin:three work:from callback work:four plugin:four'

# A dump written by the first release.
utrace decode --format json "$UTRACE_SRC/tests/formats/track-events-1.utrace" >sample
expect_match sample '"name":"outer".*"count":4611686018427387904.*"share":1.5'
expect_match sample '"event":"counter".*"track":"load","track_id":[0-9]+,"value":-7'
expect_match sample '"name":"nested","track":"pipe"'
expect_match sample '"name":"by text".*"correlation":"request 9"'

rm -r dumps
dump=$("$UTRACE_BUILD/samples/accelerator/accelerator")
utrace decode "$dump" >story
(($(wc -l <story) < 50)) || fail "the sample's dump is too long to read"
expect_equal "$(grep 0x7f0000400000 story | cut -d' ' -f5 | xargs)" 'map: copy: launch: launch: unmap: fault:'
expect_match story "fault: fence=5 address=0x7f0000400000 status=0b0*110000 access=.R. cause=\"page not present\""
