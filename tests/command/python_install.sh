#!/bin/bash
# pip installs the package from its folder and from a git URL, and it then finds the libraries of its prefix.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"

[[ ${UTRACE_TEST_PYTHON:-} ]] || skip "UTRACE_TEST_PYTHON does not name a Python with pip and setuptools"
! sanitized || skip "Python cannot load a sanitized library"
need git

mkdir source
cp -r "$UTRACE_SRC/python" source/
chmod -R u+w source
git -C source init -q
git -C source add python
git -C source -c user.name=test -c user.email=test@example.invalid commit -qm python

files() {
    (cd "$1" && find . -type f -not -name '*.pyc' | sort)
}

for origin in "git+file://$WORK/source#subdirectory=python" "$WORK/source/python"; do
    rm -rf prefix "$UTRACE_DIR"
    "$UTRACE_TEST_PYTHON" -m pip install --quiet --no-index --no-build-isolation --no-compile --no-cache-dir --prefix prefix "$origin"
    packages=$(echo "$WORK"/prefix/lib/python3*/site-packages)
    diff <(files "$UTRACE_SRC/python/utrace") <(files "$packages/utrace")
    cp -P "$UTRACE_BUILD"/.libs/libutrace{,-perfetto,-reader}.so* prefix/lib/
    PYTHONPATH=$packages "$UTRACE_TEST_PYTHON" -B -c 'import utrace
utrace.Object("steps").record("step", number=7)
print(*(line.split()[-1] for line in open("/proc/self/maps") if "libutrace.so" in line), sep="\n")
print(utrace.report())' >out
    expect_match out "^$WORK/prefix/lib/libutrace.so"
    expect_match <(utrace decode "$(tail -n 1 out)") 'steps step: number=7$'
done
