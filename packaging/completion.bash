# Bash completion for hangtrace. It reads commands and options from --help, so it cannot go stale.

# Offers those of the words in $1, or of compgen's further options, that fit what is typed.
_hangtrace_offer() {
    mapfile -t COMPREPLY < <(compgen "${@:2}" -W "$1" -- "$typed")
}

_hangtrace_value() {
    case $1 in
    FORMAT)
        if [[ $command == sample ]]; then
            _hangtrace_offer "text folded callgrind json html"
        else
            _hangtrace_offer "text json html dot folded"
        fi
        ;;
    WHEN) _hangtrace_offer "auto always never" ;;
    SIGNAL) _hangtrace_offer "TERM KILL INT HUP QUIT ABRT USR1 USR2" ;;
    FILE | DIR | DIRS | PATH) compopt -o default 2>/dev/null ;;
    esac
}

_hangtrace() {
    local typed=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}
    local program=${1/#\~/$HOME} command=dump commands help value pids=(/proc/[0-9]*)
    COMPREPLY=()

    # Bash splits --color=never at the equals sign.
    [[ $typed == = ]] && typed=
    [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD - 2]}

    commands=$("$program" --help 2>/dev/null | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')
    if ((COMP_CWORD > 1)) && grep -qxF -- "${COMP_WORDS[1]}" <<<"$commands"; then
        command=${COMP_WORDS[1]}
    fi
    # A line for each option: its letter or a dot, its name, and its value's name.
    help=$("$program" "$command" --help 2>/dev/null |
        sed -n 's/^  \(\(-.\),\|   \) \(--[a-z-]*\)\( [A-Z][A-Z]\+\| N\b\)\?.*/.\2 \3\4/p')
    value=$(awk -v word="$before" '$1 == "." word || $2 == word { print $3 }' <<<"$help")

    if [[ $value ]]; then
        _hangtrace_value "$value"
    elif [[ $typed == -* ]]; then
        _hangtrace_offer "$(cut -d' ' -f2 <<<"$help"; ((COMP_CWORD > 1)) || echo --version)"
    elif [[ $before == help ]] || { ((COMP_CWORD == 1)) && [[ $typed != [0-9]* ]]; }; then
        _hangtrace_offer "$commands"
    elif [[ $command == run || $command == view ]]; then
        compopt -o default 2>/dev/null
        if [[ $command == run && $typed ]]; then _hangtrace_offer "" -c; fi
    else
        _hangtrace_offer "${pids[*]#/proc/}"
    fi
}

complete -F _hangtrace hangtrace
