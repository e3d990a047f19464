#!/bin/bash
# usage: tests/formats/make_sample.sh BUILD FOLDER
# Records tests/programs/format_sample into FOLDER, as dump.utrace and ring.ring, under a host name, boot id and
# paths that belong to no machine. For a new format version only: the files of a released one never change.
set -euo pipefail

if [[ $$ != 1 ]]; then
    exec unshare --map-root-user --uts --mount --pid --fork --mount-proc bash "$0" "$(realpath "$1")" "$(realpath "$2")"
fi
build=$1 folder=$2
hostname sample
mount -t tmpfs none /opt
mkdir /opt/sample
cd /opt/sample
echo 00000000-0000-4000-8000-000000000001 >boot_id
mount --bind boot_id /proc/sys/kernel/random/boot_id
cp "$build/tests/programs/.libs/format_sample" "$build/.libs/libutrace.so.0" .

env -i LD_LIBRARY_PATH=/opt/sample UTRACE_BUDGET=128K UTRACE_DIR=dumps UTRACE_RING_DIR=rings ./format_sample
install -m 644 dumps/*.utrace "$folder/dump.utrace"
install -m 644 rings/*.ring "$folder/ring.ring"
