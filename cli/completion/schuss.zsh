#compdef schuss
# Completion for schuss, in zsh. The program itself says what may come next.

_schuss() {
  local -a lines candidates suffix
  local -i before=$compstate[nmatches]
  lines=("${(@f)$(print -rl -- "${(@)words[2,CURRENT-1]}" "$PREFIX" |
    ${(Q)~words[1]} completion candidates 2>/dev/null)}")
  candidates=(${${${(@)lines[2,-1]}/$'\t'/:}%:})
  compset -P 1 '--*='
  case $lines[1] in
    files) _files ;;
    folders) _files -/ ;;
    *) compset -P '*[=,]' ;;
  esac
  [[ $candidates[1] == [^:]#=:* ]] && suffix=(-S '')
  _describe schuss candidates "$suffix[@]"
  ((compstate[nmatches] > before))
}

if [[ $funcstack[1] == _schuss ]]; then
  _schuss "$@" # Loaded from $fpath.
else
  compdef _schuss schuss
fi
