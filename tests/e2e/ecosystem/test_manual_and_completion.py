"""The man page and the shells' completion offer what the program takes, as its source lists it."""

import os
import re
import shutil
import subprocess

import pytest

from support.program import BUILD, PROGRAM, ROOT

DEPLOY = ROOT / "ops" / "deploy"
COMMANDS = set(re.findall(r'^    \{"(\w+)",', (ROOT / "cli/main.c").read_text(), re.M))
FLAGS = set(re.findall(r'\] = \{"(--[\w-]+)"', (ROOT / "cli/common/arguments.c").read_text()))

# Each prints what the line in $LINE completes to. Those that complete only at a terminal get one.
BASH = r"""
source "$SCRIPT"
read -ra COMP_WORDS <<<"$LINE"
[[ $LINE == *' ' ]] && COMP_WORDS+=('')
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
compopt() { compgen -f -- "${COMP_WORDS[-1]}"; }
_clickd clickd "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
printf '%s\n' "${COMPREPLY[@]}"
"""
FISH = 'source $SCRIPT; complete --do-complete "$LINE" | string split -f 1 \\t; true'
ZSH = r"""
mkdir .zsh && cp $SCRIPT .zsh/_clickd
cat > .zsh/.zshrc <<'RC'
fpath=($ZDOTDIR $fpath); autoload -U compinit; compinit -u -D
compadd() {
  local -a found
  (( ${@[(I)-[ADO]]} )) || { builtin compadd -O found "$@"; print -rl -- $found >> .zsh/found }
  builtin compadd "$@"
}
finish() { kill -KILL $$ }
comppostfuncs=(finish)
RC
zmodload zsh/zpty
export ZDOTDIR=$PWD/.zsh
zpty shell zsh -d -i
zpty -w -n shell "$LINE"$'\t'
while zpty -t shell; do zpty -r -t shell > /dev/null || sleep 0.02; done
cat .zsh/found; rm -r .zsh
"""


@pytest.fixture(params=["bash", "zsh", "fish"])
def complete(request, tmp_path):
    shell = request.param
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    (tmp_path / "monday.csv").touch()
    script = {"bash": BASH, "zsh": ZSH, "fish": FISH}[shell]
    command = [shell, *["--no-config"] * (shell == "fish"), "-c", script]
    environment = {
        "PATH": f"{BUILD}:{os.environ['PATH']}",
        "SCRIPT": str(DEPLOY / "completion" / f"clickd.{shell}"),
        "TERM": "vt100",
    }

    def offers(line):
        options = {"cwd": tmp_path, "env": environment | {"LINE": line}, "text": True}
        return set(subprocess.check_output(command, timeout=60, **options).split())

    return offers


def flags_of(command):
    text = subprocess.check_output([PROGRAM, command, "--help"], text=True)
    return set(re.findall(r"^  (?:-., )?(--\S+)", text, re.M))


def variables_read():
    folders = ["base", "kernels", "cache", "model", "daemon", "cli"]
    text = "".join(path.read_text() for each in folders for path in (ROOT / each).rglob("*.[ch]"))
    return set(re.findall(r'(?:getenv\(|_VARIABLE )"(\w+)"', text))


def test_a_shell_completes_commands_flags_values_and_files(complete):
    assert complete("clickd ") == COMMANDS
    assert complete("clickd --json ro") == {"rollback"}
    assert complete("clickd serve --") == flags_of("serve")
    assert complete("clickd -c x.yaml train monday.csv --sk") == {"--skip-bad-rows"}
    assert complete("clickd serve --log-format ") == {"text", "json"}
    assert complete("clickd train -c mon") == {"monday.csv"}
    assert complete("clickd train --resume mon") == {"monday.csv"}
    assert complete("clickd train --valid mon") == {"monday.csv"}
    assert complete("clickd export --since mon") == {"monday.csv"}
    assert complete("clickd load --since ") == {"never"}
    assert complete("clickd serve --listen mon") == set()


@pytest.mark.parametrize("command", sorted(COMMANDS))
def test_a_usage_names_each_value_as_the_list_of_flags_does(command):
    usage, listed = subprocess.check_output([PROGRAM, command, "--help"], text=True).split("\n", 1)
    for form in re.findall(r"--[\w-]+ [A-Z\d][^\s\])]*", usage):
        assert f" {form} " in listed


@pytest.mark.skipif(not shutil.which("groff"), reason="needs groff")
def test_the_man_page_has_every_command_flag_and_variable(tmp_path):
    subprocess.run([DEPLOY / "manual" / "write.sh", PROGRAM, tmp_path / "clickd.1"], check=True)
    command = ["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=200n", tmp_path / "clickd.1"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")

    assert set(re.findall(r"^   (\w+)\n +clickd \1\b", done.stdout, re.M)) == COMMANDS
    assert set(re.findall(r"^ {7}(?:-., )?(--\S+)", done.stdout, re.M)) == FLAGS
    common, *sections = re.split(r"^   (\w+)\n(?= +clickd \1\b)", done.stdout, flags=re.M)
    for command, text in zip(sections[::2], sections[1::2], strict=True):
        assert set(re.findall(r"^ {7}(?:-., )?(--\S+)", common + text, re.M)) == flags_of(command)
    assert re.search(r"--admin-token-file FILE\n +holds the token", done.stdout)
    assert set(re.findall(r"^ {7}([A-Z_]+)\b", done.stdout, re.M)) >= variables_read() > {"TMPDIR"}
