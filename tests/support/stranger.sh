# shellcheck shell=bash
# Runs Python with stranger.py, which needs the modules lz4 and xxhash.

# The first python3 on PATH need not be the one that Debian's modules are for.
has_stranger() {
    for STRANGER_PYTHON in python3 /usr/bin/python3; do
        "$STRANGER_PYTHON" -c 'import lz4.block, xxhash' 2>/dev/null && return
    done
}

need_stranger() {
    has_stranger || skip "Python's lz4 and xxhash modules are not installed"
}

run_python() {
    PYTHONPATH=$UTRACE_SRC/tests/support "$STRANGER_PYTHON" -B "$@"
}
