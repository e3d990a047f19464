#!/bin/bash
# What all commands that read records share: options, filters, warnings of holes, and whole output files.
# shellcheck source=tests/support/live.sh
. "$UTRACE_SRC/tests/support/live.sh"

start env RANK=2 UTRACE_KEEP=always
tell "submit alpha 3" "submit beta 2"
sleep 0.02
between=@$EPOCHREALTIME
sleep 0.02
tell "threads beta 1"
thread=$(info '[.lanes[] | select(.tid == '"$PID"')][0].thread' rings)
first=$PID
finish
utrace dump -o job rings/*.ring >/dev/null
start env RANK=5
tell "submit alpha 4"
utrace dump -o job "$PID" >/dev/null

# expect_counts COUNT OPTION...: each command gives so many records.
expect_counts() {
    local count=$1
    shift
    expect_equal "decode $(utrace decode "$@" | wc -l)" "decode $count"
    expect_equal "report $(utrace report --folded "$@" | awk '{ sum += $NF } END { print sum + 0 }')" "report $count"
    expect_equal "convert $(utrace convert -o - "$@" | grep -c twice=)" "convert $count"
    expect_equal "pack $(utrace pack -o - "$@" | utrace decode - | wc -l)" "pack $count"
}

cat job/* | gzip >job.gz
expect_counts 10 job
expect_counts 10 -i job.gz --threads 3
expect_counts 10 --input=job job -ijob.gz
expect_counts 7 job --object 'al*'
expect_counts 10 job --struct tick
expect_counts 6 job --pid "$first"
expect_counts 4 --rank 3-5 -- job
expect_counts 7 --object -- job --object 'al*' # As a value, -- does not end the options.
expect_counts 5 job --tid "$first"
expect_counts 10 job --tid "${thread:0:3}*"
expect_counts 5 job --since "$between"
expect_counts 5 job --until "$between" --utc
expect_counts 4 job --wh 'n >= 2'
expect_status 0 utrace decode --tid "nobody,$PID" job
expect_equal "$(json_ticks < <(utrace decode --format json --tid "nobody,$PID" job 2>/dev/null))" "0 1 2 3"
expect_match err "no thread matches 'nobody'; there are $thread"

for command in decode info diagnose report "convert -o -" "pack -o -" "schema export" tail; do
    for wrong in --threads=0 --rank=x --tid=5-1 --since=never '--where=n ==' --s=1 --utc=1 --pid; do
        # shellcheck disable=SC2086
        expect_status 2 utrace $command job "$wrong"
        expect_match err "Try 'utrace ${command%% *} --help'"
    done
done

# tail takes the filters, and counts only what they take.
tell "submit beta 3" "submit alpha 20"
utrace tail -n 2 --format json --where 'n < 6 or n == 25' --object alpha --tid "$thread" --rank 5 "$PID" >tailed 2>err &
tailer=$!
wait_until test -s tailed
tell "submit alpha 3"
finish
wait "$tailer"
expect_equal "$(json_ticks <tailed)" "4 5 25"

# A look that finds news in only some lanes still knows the names and fields of the others.
start
tell "submit alpha 1" "events 1"
utrace tail -n 0 --format json --object 'alpha,track*' --where 'twice == 2' "$PID" >tailed 2>err &
tailer=$!
wait_until grep -q '\.ring' "/proc/$tailer/maps"
for order in "events 1" "submit alpha 1"; do
    sleep 0.1
    tell "$order"
done
finish
wait "$tailer"
expect_equal "$(json_ticks <tailed)" 1
expect_no_match err matches

# Threads that share a lane.
start env UTRACE_BUDGET=256K
tell "create a 0" use-up-budget "crowd a"
expect_status 0 utrace decode "$(ring_of "$PID")"
expect_match err "warning: threads had to share a lane of 'a' in pid $PID.* records are left.*UTRACE_BUDGET"
finish

# A file that cannot be finished never appears, and leaves an older one alone.
start
tell "create big 20000" "submit big 20000" "report big"
mkdir written
for command in pack convert "convert --to perfetto"; do
    rm -f written/file
    # shellcheck disable=SC2086
    expect_status 1 prlimit --fsize=20000 utrace $command dumps -o written/file
    expect_equal "$(ls -A written)" ""
done
echo older >written/file
chmod 640 written/file
ln -s written/file pointer
expect_status 1 prlimit --fsize=20000 utrace convert dumps -o pointer
expect_equal "$(ls -A written) $(<pointer)" "file older"
utrace convert dumps -o pointer
expect_equal "$(stat -c '%a %F' written/file pointer | xargs) $(grep -c twice= pointer)" "640 regular file 777 symbolic link 20000"

# A caller who holds the file open reads the result through that descriptor.
exec {held}<written/file
utrace report --folded -o written/file job
expect_match "/dev/fd/$held" ' [0-9]+$'
utrace report --folded -o /dev/stdout job | cmp - written/file
