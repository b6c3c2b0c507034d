# Completion of warpline for bash.

# Each line is command:word:value:help. The lines with no command name the commands.
IFS= read -r -d '' _warpline_table <<'END'
@COMMANDS@
END

_warpline() {
    local current=${COMP_WORDS[COMP_CWORD]} command='' owner word value words=(--help --version) i
    local -A values=()
    local runs_program=''
    ((COMP_CWORD > 1)) && command=${COMP_WORDS[1]} words=()
    while IFS=: read -r owner word value _; do
        [[ $owner == "$command" ]] && words+=("$word") values[$word]=$value
        [[ $word == "$command" ]] && runs_program=$value
    done <<<"${_warpline_table%?}"

    # Find the option that awaits a value, or the program, whose own arguments follow it.
    local awaited='' ended=''
    for ((i = 2; i < COMP_CWORD; i++)); do
        word=${COMP_WORDS[i]}
        if [[ $word == = ]]; then
            awaited=${awaited:-VALUE}
        elif [[ $awaited ]]; then
            awaited=''
        elif [[ $word == -- && ! $ended ]]; then
            ended=yes
        elif [[ $word == -* && ! $ended ]]; then
            awaited=${values[$word]-}
        elif [[ $runs_program ]]; then
            return
        fi
    done

    if [[ $awaited == *\|* ]]; then
        mapfile -t COMPREPLY < <(compgen -W "${awaited//|/ }" -- "${current#=}")
    elif [[ $awaited ]]; then
        return
    elif [[ ! $command || ($current == -* && ! $ended) ]]; then
        mapfile -t COMPREPLY < <(compgen -W "${words[*]}" -- "$current")
    elif [[ $runs_program && $current != */* ]]; then
        mapfile -t COMPREPLY < <(compgen -c -- "$current")
    fi
}

complete -o default -F _warpline warpline
