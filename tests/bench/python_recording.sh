#!/bin/bash
# What a record from Python costs, and what utrace.torch adds to PyTorch.
# shellcheck source=tests/bench/common.sh
. "$UTRACE_SRC/tests/bench/common.sh"

export PYTHONPATH=$UTRACE_SRC/python LD_LIBRARY_PATH=$UTRACE_BUILD/.libs PYTHONDONTWRITEBYTECODE=1 GLOO_SOCKET_IFNAME=lo

echo "Recording from Python"
figure 'a record of three values, beside logging to a file' \
    "$("${UTRACE_TEST_PYTHON:-python3}" "$UTRACE_SRC/tests/bench/python_records.py")" 0.2
if [[ -z ${UTRACE_TEST_PYTHON:-} ]]; then
    echo "For utrace.torch, set UTRACE_TEST_PYTHON to a Python that has PyTorch."
    exit
fi
"$UTRACE_TEST_PYTHON" "$UTRACE_SRC/tests/bench/torch_hook.py" >figures
figure 'utrace.torch: CPU added to an all-reduce of 64 bytes' "$(sed -n 1p figures)" 1
figure 'utrace.torch: time added to a step of a small transformer' "$(sed -n 2p figures)" '2%'
