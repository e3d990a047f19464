#!/bin/bash
set -euo pipefail

number=0
while read -r expression; do
    printf '%s\0%s' "$expression" 'a record that is long enough to hold all of the fields' >"$1/seed$number"
    number=$((number + 1))
done <<'END'
op == done and (status & fault or id >= 0x40)
not (status[1] & (done|fault)) == fault || name ~ "g\x65m*" && op !~ 'f*'
path[1].x#2 = 'a' or path[0].x < id or code != name or time <= -1.5e3ms
@seq > 0b1 or host == n17 or rank or text ~ a* or object != queue or struct == task or lane or pid < tid
event == counter and category or track == load and value > 0.25 and flow == 1 and note
2026-03-01T14:05:09.5+01:00
-1.5 min
@1772373909.25
14:05:09
END
