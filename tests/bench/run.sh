#!/bin/bash
# What `utrace run` adds to the start of a Python that does not import torch.
# shellcheck source=tests/bench/common.sh
. "$UTRACE_SRC/tests/bench/common.sh"

export UTRACE_ADAPTER_PATH=$UTRACE_BUILD/.libs:$UTRACE_SRC/python PYTHONPYCACHEPREFIX=$WORK/cache
unset PYTHONDONTWRITEBYTECODE
python=$(python3 -c 'import sys; print(sys.executable)')
echo "Starting and ending $("$python" --version), which does nothing"
race 30 "'$python' -c pass" "utrace run -- '$python' -c pass"
figure 'alone' "$(calculate "${BEST[0]} * 1000" 1) ms"
figure 'added by utrace run' "$(calculate "(${BEST[1]} - ${BEST[0]}) * 1000" 1) ms" 'under 20 ms'
