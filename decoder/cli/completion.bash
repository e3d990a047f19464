# Bash completion for utrace. Commands, options and their values come from the command's own --help.

# _utrace_offer WORD CANDIDATE...: adds the candidates that start with WORD. compgen -W would expand them.
_utrace_offer() {
    local word=$1 candidate
    shift
    for candidate; do
        if [[ $candidate == "$word"* ]]; then COMPREPLY+=("$candidate"); fi
    done
}

# _utrace_offer_paths -f|-d WORD
_utrace_offer_paths() {
    compopt -o filenames 2>/dev/null
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$1" -- "$2")
}

# _utrace_offer_pids PROGRAM WORD
_utrace_offer_pids() {
    local pid
    while read -r pid _; do
        if [[ $pid =~ ^[0-9]+$ ]]; then _utrace_offer "$2" "$pid"; fi
    done < <("$1" ps 2>/dev/null)
}

# _utrace_read_options HELP: fills the caller's `takes` with each option and the name of its value, from lines
# such as "  -o, --output FILE  text".
_utrace_read_options() {
    local line name pattern='^ {2,6}(--?[[:alnum:]][[:alnum:]_-]*(, --?[[:alnum:]][[:alnum:]_-]*)*)( ([^ ]+))?'
    while IFS= read -r line; do
        [[ $line =~ $pattern ]] || continue
        for name in ${BASH_REMATCH[1]//,/}; do takes[$name]=${BASH_REMATCH[4]}; done
    done <<<"$1"
}

# _utrace_offer_value HELP OPTION VALUE_NAME WORD
_utrace_offer_value() {
    local choices listed="$2 ([[:lower:]][[:alnum:].]*(\|[[:alnum:].]+)+)"
    if [[ $1 =~ $listed ]]; then
        IFS='|' read -ra choices <<<"${BASH_REMATCH[1]}"
        _utrace_offer "$4" "${choices[@]}"
    elif [[ $3 == DIR* ]]; then
        _utrace_offer_paths -d "$4"
    elif [[ $3 == FILE || $3 == PATH* ]]; then
        _utrace_offer_paths -f "$4"
    fi
}

# _utrace_offer_operand PROGRAM HELP WORD
_utrace_offer_operand() {
    local line usage='' actions=() action='^(usage:)? +utrace [a-z]+ ([a-z]+) '
    while IFS= read -r line && [[ $line ]]; do
        usage+=$line
        if [[ $line =~ $action ]]; then actions+=("${BASH_REMATCH[2]}"); fi
    done <<<"$2"
    if ((${#actions[@]} > 0 && COMP_CWORD == 2)); then
        _utrace_offer "$3" "${actions[@]}"
    elif [[ $usage == *PID* && $3 != */* ]]; then
        _utrace_offer_pids "$1" "$3"
    elif [[ $usage =~ PID|PATH|FILE ]]; then
        _utrace_offer_paths -f "$3"
    fi
}

# _utrace PROGRAM WORD PREVIOUS, as bash calls it
_utrace() {
    local program=${1/#\~/$HOME} word=$2 option=$3 IFS=$' \t\n' help line command='^  ([a-z]+) '
    local -A takes=()
    COMPREPLY=()
    if [[ $COMP_CWORD == 1 || ($COMP_CWORD == 2 && $option == help) ]]; then
        while IFS= read -r line; do
            if [[ $line =~ $command ]]; then _utrace_offer "$word" "${BASH_REMATCH[1]}"; fi
        done < <("$program" --help 2>/dev/null)
        if [[ $word ]]; then _utrace_offer "$word" help --help --version; fi
        return 0
    fi
    help=$("$program" help "${COMP_WORDS[1]}" 2>/dev/null) || return 0
    _utrace_read_options "$help"
    # Bash makes three words of --option=value.
    if [[ $option == = ]]; then option=${COMP_WORDS[COMP_CWORD - 2]}; fi
    if [[ $option == -* && ${takes[$option]-} ]]; then
        _utrace_offer_value "$help" "$option" "${takes[$option]}" "$word"
    elif [[ $word == -* ]]; then
        _utrace_offer "$word" --help "${!takes[@]}"
    else
        _utrace_offer_operand "$program" "$help" "$word"
    fi
    return 0
}

complete -F _utrace utrace
