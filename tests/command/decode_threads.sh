#!/bin/bash
# usage: decode_threads.sh [DECODE STREAMS]
# Any number of threads gives the same bytes, and any number of streams the same rows. `make check-threads` names
# the two programs as built under ThreadSanitizer.
# shellcheck source=tests/support/decode.sh
. "$UTRACE_SRC/tests/support/decode.sh"
decode=(utrace decode) streams=("$UTRACE_BUILD/tests/programs/reader_threads")
if (($# > 0)); then
    # Older sanitizers cannot place their memory when addresses are as random as newer kernels make them.
    decode=(setarch -R "$1") streams=(setarch -R "$2")
    export TSAN_OPTIONS=halt_on_error=1
fi

# Lines far longer than their records make a thread write before its batch is done.
cat >wide.yaml <<END
version: 1
structs: {wide: {fields: [{name: op, type: uint8, count: 4, enum: {0: $(printf 'z%.0s' {1..600})}}]}}
objects: {wide: wide}
END
for rank in 0 1; do
    {
        printf '%s\n' 'struct s' 'field a 2 0 1' 'field b 6 2 4' 'object queue 0 12000'
        seq -f 'submit 0 %010.0f' 10000
        printf '%s\n' 'submit 0 010203040506' thread 'object wide 0 2000'
        seq 1500 | sed 's/.*/submit 0 00000000/'
        printf '%s\n' 'object log 0 2000'
        seq -f 'text %.0f' 1000
        echo save
    } | UTRACE_IDENTITY=rank=$rank record "$HOSTNAME" &
done
wait
UTRACE_KEEP=always UTRACE_BUDGET=4M expect_status 137 "$UTRACE_BUILD/tests/programs/timeline" wrap
"$UTRACE_BUILD/tests/programs/decode_events"
inputs=(dumps rings "$UTRACE_SRC/tests/formats/track-events-1.utrace")

for options in '--format text --thread-names' '--format json --call-site' '--format csv --raw' '--last 15000 --fields b,id,none'; do
    read -ra words <<<"$options"
    "${decode[@]}" --threads 1 --schema wide.yaml "${words[@]}" "${inputs[@]}" >one 2>one.err
    (($(wc -l <one) >= 15000)) || fail "too few records for several batches"
    for count in 2 7; do
        expect_status 0 "${decode[@]}" --threads "$count" --schema wide.yaml "${words[@]}" "${inputs[@]}"
        cmp one out
        diff <(sort one.err) <(sort err)
    done
done
expect_match one.err "no track event that was printed, has 'none'"
expect_no_match one.err "has 'id'"

# While a slow reader holds up one thread, the most threads there can be fill all the batches that they can hold.
{
    printf '%s\n' 'struct s' 'field a 2 0 1' 'field b 6 2 4' 'object queue 0 65535'
    seq -f 'submit 0 %010.0f' 65535
    echo save
} | UTRACE_DIR=long UTRACE_BUDGET=64M record
"${decode[@]}" --threads 1 long >one
expect_equal "$(wc -l <one)" 65535
timeout 120 "${decode[@]}" --threads 64 long | { sleep 0.5 && cmp one -; }

"${decode[@]}" --threads 4 dumps 2>err >/dev/full && fail "a full disk went unnoticed"
expect_equal "$(grep -c 'stdout: cannot write: No space' err)" 1
expect_equal "$(utrace decode --threads 4 dumps 2>/dev/null | head -n 1 | wc -l)" 1

utrace decode --thread-names --object log dumps >out
expect_match out ' [0-9]+/record_script log: 1000$'
expect_equal "$(json '[.track, has("track_id"), .thread]' --where 'event == instant' dumps 2>/dev/null)" \
    '["queue",true,"decode_events"] ["thread",false,"decode_events"]'

dump=$(find dumps -name '*.utrace' -size +10k | head -n 1)
printf damage | dd of="$dump" bs=1 seek=9000 conv=notrunc status=none
expect_status 3 "${decode[@]}" --threads 4 "${inputs[@]}"
total=$(wc -l <out)
expect_status 3 "${streams[@]}" "${inputs[@]}"
expect_equal "$(grep -c 'is lost' err)" 1
expect_equal "$(awk '/^(s|text|track_events) / { sum += $2 } /^json / { print sum, $2 }' out)" "$total $total"
