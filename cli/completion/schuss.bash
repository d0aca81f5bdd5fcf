# Completion for schuss, in bash. The program itself says what may come next.

_schuss() {
  local typed paths word head=
  printf -v typed '%s\n' "${COMP_WORDS[@]:1:COMP_CWORD}"
  typed=${typed//$'\n'=$'\n'/=} # Bash cuts words at each =.
  [[ $2 == *,* ]] && head=${2%,*},
  COMPREPLY=()
  {
    read -r paths
    while IFS=$'\t' read -r word _; do
      [[ $head$word == "$2"* ]] && COMPREPLY+=("$head$word")
    done
  } < <(printf %s "$typed" | "${1/#\~/$HOME}" completion candidates 2>/dev/null)

  if [[ $paths == folders ]]; then
    compopt -o dirnames
  elif [[ $paths != files ]]; then
    [[ ${COMPREPLY[0]-} == *= ]] && compopt -o nospace
  elif ((${#COMPREPLY[@]} == 0)); then
    compopt -o default
  else
    compopt -o filenames
    while IFS= read -r word; do COMPREPLY+=("$word"); done < <(compgen -f -- "$2")
  fi
  return 0
}

complete -F _schuss schuss
