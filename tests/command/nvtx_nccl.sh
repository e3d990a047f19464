#!/bin/bash
# The real libnccl opens an NVTX range with a payload before it looks at its arguments, so that needs no GPU.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"

export NVTX_INJECTION64_PATH=$UTRACE_BUILD/.libs/libutrace-nvtx.so
grep -q 'define HAVE_NVTX_PAYLOADS' "$UTRACE_BUILD/config.h" || skip "configure did not find the NVTX headers of CUDA 13"
[[ -e ${UTRACE_TEST_NCCL:-} ]] || skip "UTRACE_TEST_NCCL does not name a libnccl.so"
! sanitized || skip "Python cannot load a sanitized library"
need jq

UTRACE_KEEP=always NCCL_SOCKET_IFNAME=lo "${UTRACE_TEST_PYTHON:-python3}" - <<'END'
import ctypes, os
nccl = ctypes.CDLL(os.environ["UTRACE_TEST_NCCL"])
nccl.ncclGetUniqueId(ctypes.create_string_buffer(128))  # Registers the names of the reductions.
FLOAT32, MAX = 7, 2
nccl.ncclAllReduce(None, None, ctypes.c_size_t(1000), FLOAT32, MAX, None, None)
nccl.ncclSend(None, ctypes.c_size_t(3), FLOAT32, 5, None, None)
END
utrace decode --format json "$UTRACE_RING_DIR"/*.ring |
    jq -c 'select(.event == "begin") | [.category, .name, .args[]]' >ranges
diff - ranges <<'END'
["NCCL","ncclAllReduce",0,4000,"Max"]
["NCCL","ncclSend",0,12,5]
END
