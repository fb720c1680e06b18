# Completion for bash. It reads the program's own help, so it fits any release.

# Prints "FLAG VALUE" for each long and short flag of a command, or of all commands.
_clickd_flags() {
  "$@" --help 2>/dev/null | sed -En 's/^  (-[^-]), (--[^ ]+)( [^ ]+)?.*/\1\3\n\2\3/p;t
    s/^  (--[^ ]+)( [^ ]+)?.*/\1\2/p'
}

_clickd() {
  local program=${1/#\~/$HOME} word=$2 previous=$3 commands command each value choices
  COMPREPLY=()
  commands=$("$program" --help 2>/dev/null | sed -En 's/^  ([a-z][^ ]*) .*/\1/p')
  for each in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ -z $command && $'\n'$commands$'\n' == *$'\n'"$each"$'\n'* ]] && command=$each
  done
  # bash splits --flag=value into three words.
  [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
  value=$(_clickd_flags "$program" ${command:+"$command"} |
    awk -v flag="$previous" '$1 == flag { print $2 }')

  if [[ $value =~ ^(CKPT|CONFIG|DATA|DIR|FILE) ]]; then
    compopt -o default 2>/dev/null
  elif [[ $value == *'|'* ]]; then
    value=${value#TIME|}
    choices=${value//|/ }
  elif [[ -n $value ]]; then
    return 0
  elif [[ $word == -* ]]; then
    choices=$(_clickd_flags "$program" ${command:+"$command"} | grep -o '^--[^ ]*')
  elif [[ -z $command ]]; then
    choices=$commands
  else
    compopt -o default 2>/dev/null
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -F _clickd clickd
