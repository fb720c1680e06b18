# Completion for fish. It reads the program's own help, so it fits any release.

function __clickd_commands
    clickd --help 2>/dev/null | string replace -rf '^  ([a-z]\S*) +' '$1\t'
end

function __clickd_command
    set -l names (__clickd_commands | string split -f 1 \t)
    for word in (commandline -opc)[2..]
        contains -- $word $names; and echo $word; and return
    end
    return 1
end

# The placeholder of the value that the word before the cursor takes.
function __clickd_value
    set -l flag (string escape --style=regex -- (commandline -opc)[-1])
    clickd (__clickd_command) --help 2>/dev/null |
        string replace -rf -- "^  (?:(?:-., )?$flag|$flag, \S+) (\S+) .*" '$1'
end

function __clickd_complete
    set -l word (commandline -ct)
    set -l value (__clickd_value)
    if string match -qr -- '^(CKPT|CONFIG|DATA|DIR|FILE)' "$value"
        __fish_complete_path $word
    else if test -n "$value"
        string match -q -- '*|*' $value; and string split -- '|' $value | string match -v TIME
    else if string match -q -- '-*' $word
        clickd (__clickd_command) --help 2>/dev/null |
            string replace -rf -- '^  (?:-., )?(--\S+)(?: \S+)? +' '$1\t'
    else if __clickd_command >/dev/null
        __fish_complete_path $word
    else
        __clickd_commands
    end
end

complete --command clickd --no-files --arguments '(__clickd_complete)'
