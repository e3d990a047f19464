#!/bin/bash
# The man page and the bash completion cover every command and every option of --help.
# shellcheck source=tests/support/common.sh
source "$UTRACE_SRC/tests/support/common.sh"
# shellcheck source=decoder/cli/completion.bash
source "$UTRACE_SRC/decoder/cli/completion.bash"
page=$UTRACE_SRC/docs/utrace.1

# offers WORD...: the completions of the last word of `utrace WORD...`, sorted, on one line.
offers() {
    COMP_WORDS=(utrace "$@")
    COMP_CWORD=$#
    local word=${COMP_WORDS[-1]}
    _utrace utrace "${word#=}" "${COMP_WORDS[-2]}" || fail "completion failed"
    printf '%s\n' "${COMPREPLY[@]}" | sort | paste -sd ' '
}

options_in() {
    { grep -oE -- '(^|[][ (|,"])--?[a-zA-Z][a-zA-Z0-9_-]*' || true; } | sed 's/^[^-]//' | sort -u | { grep -vxE -- '-h|--help' || true; }
}

# The tags of the entries in the section of the man page whose heading starts so.
tags_of() {
    awk -v title="$1" '/^\.S[SH]/ { inside = index($0, title) == 1 } inside && tagged; { tagged = /^\.T[PQ]/ }' "$page" |
        sed 's/\\-/-/g; s/\\f[A-Z]/ /g'
}

mapfile -t commands < <(utrace --help | awk '/^  [a-z]/ { print $1 }' | sort)
((${#commands[@]} >= 5)) || fail "found only the commands ${commands[*]}"
expect_equal "$(offers '')" "${commands[*]}"
for command in "${commands[@]}"; do
    expect_match "$page" "^\.SS \"utrace $command "
    utrace "$command" --help | options_in >in_help
    {
        tags_of ".SS \"utrace $command "
        if grep -qx -- --where in_help; then tags_of '.SH INPUT AND FILTERS'; fi
    } | options_in | diff in_help - || fail "docs/utrace.1 and 'utrace $command --help' differ in their options"
    offers "$command" - | options_in | diff in_help - || fail "the completion and 'utrace $command --help' differ in their options"
done

if have groff; then
    expect_status 0 groff -man -ww -z "$page"
    expect_empty err
fi

mkdir folder
touch 'file one' "file\$(touch run)"
expect_equal "$(offers dec)" decode
expect_equal "$(offers help sch)" schema
expect_equal "$(offers --v)" --version
expect_equal "$(offers nonsense '')" ''
expect_equal "$(offers decode --s)" '--schema --since --struct --symbol-dir'
expect_equal "$(offers decode --format '')" 'csv json text'
expect_equal "$(offers decode --format =)" 'csv json text'
expect_equal "$(offers decode --color = a)" 'always auto'
expect_equal "$(offers convert --to '')" 'ftrace perfetto sqlite'
expect_equal "$(offers decode --last '')" ''
expect_equal "$(offers decode --symbol-dir f)" folder
expect_equal "$(offers decode --schema 'file o')" 'file one'
expect_equal "$(offers decode --raw f)" "file one file\$(touch run) folder"
expect_equal "$(offers schema '')" 'check export gen import'
expect_equal "$(offers schema gen fo)" folder
[[ ! -e run ]] || fail "a file's name was run"

if [[ -x $UTRACE_BUILD/tests/programs/schema_records ]] || leave_out "the runtime is not built"; then
    UTRACE_KEEP=always "$UTRACE_BUILD/tests/programs/schema_records" >out &
    pid=$!
    wait "$pid"
    expect_match <(offers dump '') "\b$pid\b"
fi
