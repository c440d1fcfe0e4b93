# shellcheck shell=bash
# _perch_complete PREFIX: reads the tables PREFIX_commands, PREFIX_options and PREFIX_values.
# Where it offers nothing, bash completes file names.
_perch_complete() {
    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
    local command=${COMP_WORDS[1]} choices='' values

    # bash splits --format=json into three words.
    if [ "$word" = '=' ]; then
        word=
    elif [ "$previous" = '=' ]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    if [ "$COMP_CWORD" -gt 2 ] && "$1_options" "$command ${COMP_WORDS[2]}" >/dev/null; then
        command+=" ${COMP_WORDS[2]}"
    fi

    if [ "$COMP_CWORD" -eq 1 ]; then
        choices=$("$1_commands" | cut -d ' ' -f 1 | sort -u)
    elif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *' -- '* ]]; then
        [ "$previous" != -- ] || choices=$(compgen -c -- "$word")
    elif values=$("$1_values" "$command:$previous"); then
        choices=$values
    elif [[ $word == -* ]]; then
        choices=$("$1_options" "$command")
    elif values=$("$1_values" "$command:operand"); then
        choices=$values
    elif [ "$COMP_CWORD" -eq 2 ]; then
        choices=$("$1_commands" | awk -v first="$command" '$1 == first { print $2 }')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
