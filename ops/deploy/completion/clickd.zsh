#compdef clickd
# Completion for zsh. It reads the program's own help, so it fits any release.

local program=${~words[1]} word command line action
local -a commands specs match mbegin mend

for line in ${(f)"$($program --help 2>/dev/null)"}; do
  [[ $line =~ '^  ([a-z][^ ]*) +(.*)' ]] && commands+=("$match[1]:$match[2]")
done
for word in ${words[2,CURRENT-1]}; do
  [[ -z $command && -n ${(M)commands:#${word}:*} ]] && command=$word
done

for line in ${(f)"$($program $command --help 2>/dev/null)"}; do
  [[ $line =~ '^  (-., )?(--[^ ]+)( [^ ]+)? +(.*)' ]] || continue
  local short=${match[1]%, } long=$match[2] value=${match[3]# } help=${match[4]//[\[\]]/}
  case $value in
    '') action= ;;
    CKPT* | CONFIG | DATA* | DIR | FILE) action=":${value}:_files" ;;
    *'|'*) action=":value:(${${value//|/ }#TIME })" ;;
    *) action=":${value}: " ;;
  esac
  specs+=("*${long}${value:+=}[$help]$action")
  [[ -n $short ]] && specs+=("*${short}[$help]$action")
done

_arguments -S $specs '1:command:{_describe command commands}' '*:file:_files'
