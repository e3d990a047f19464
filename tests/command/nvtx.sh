#!/bin/bash
# libutrace-nvtx.so under a program that knows only NVTX.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"

export NVTX_INJECTION64_PATH=$UTRACE_BUILD/.libs/libutrace-nvtx.so
grep -q 'define HAVE_NVTX_PAYLOADS' "$UTRACE_BUILD/config.h" || skip "configure did not find the NVTX headers of CUDA 13"
need jq

expect_status 137 "$UTRACE_BUILD/tests/programs/nvtx_job"
ring=$(find "$UTRACE_RING_DIR" -name '*.ring')
utrace decode --format json "$ring" >events.json
jq -c '[.event, .category, .name, .track, .args, .trimmed] | map(select(. and . != {}))' events.json >events
diff - events <<'END'
["begin","nvtx","outer","thread"]
["begin","io","read","io"]
["begin","nvtx","wide é€😀","thread"]
["end","nvtx","thread"]
["end","nvtx","thread"]
["end","io","io"]
["begin","nvtx","first","NVTX ranges"]
["begin","io","second","NVTX ranges"]
["end","nvtx","NVTX ranges"]
["begin","nvtx","never ended","NVTX ranges"]
["end","io","NVTX ranges"]
["instant","nvtx","named","thread",{"nvtx_category":"default's","payload":-5}]
["instant","io","named","io",{"nvtx_category":"io's","payload":1.5}]
["instant","io","registered","io",{"nvtx_category":"7"}]
["instant","io","copy","io",{"which":1,"at.x":0.5,"at.y":-3,"modes[0]":"none","modes[1]":"read|write","modes[2]":8,"path":"/tmp/a","either.f":2.5,"half":-5,"wide":"😀","field9":4096}]
["instant","io","","io",{"which":1},true]
["begin","io","dynamic","io",{"count":2,"v[0]":1,"v[1]":-1,"last":7}]
["end","io","io",{"payload":"done"}]
["instant","io","","io",true]
END
expect_equal "$(jq -r .thread events.json | sort -u | paste -sd,)" 'helper é,main loop'

# A domain is a category, which the usual rules switch off.
rm "$ring"
UTRACE_ENABLE=-io expect_status 137 "$UTRACE_BUILD/tests/programs/nvtx_job"
expect_equal "$(utrace decode --format json "$UTRACE_RING_DIR"/*.ring | jq -r .category | uniq -c | xargs)" '8 nvtx'
