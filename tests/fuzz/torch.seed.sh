#!/bin/bash
# Dumps in both forms, with messages, batches and stacks.
python3 -B "$UTRACE_SRC/tests/support/torch_dumps.py" "$1"
