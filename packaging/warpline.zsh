#compdef warpline

# Each line is command:word:value:help. The lines with no command name the commands.
local owner word value help action operands='*:file:_files'
local -a commands options
while IFS=: read -r owner word value help; do
    if [[ -z $owner ]]; then
        commands+=("$word:$help")
        [[ $word == $words[2] && -n $value ]] && operands='(-)*::program:_normal'
    elif [[ $owner == $words[2] ]]; then
        case $value in
        *\|*) action="(${value//|/ })" ;;
        DIR) action='_files -/' ;;
        FILE) action=_files ;;
        *) action=' ' ;;
        esac
        help=${${help//\[/\\[}//\]/\\]}
        options+=("*${word}[$help]${value:+:$value:$action}")
    fi
done <<'END'
@COMMANDS@
END

if ((CURRENT == 2)); then
    _describe command commands
else
    shift words
    ((CURRENT--))
    _arguments -S $options $operands
fi
