#!/usr/bin/env bash
# Writes the man page from the program's own help, and the sections that help lacks.
# usage: ops/deploy/manual/write.sh PROGRAM FILE
set -euo pipefail

program=$1
overview=$("$program" --help)
common_flags=$(sed -n '/^Every command/,$p' <<<"$overview" | grep '^  -')

escape() {
  sed -e 's/\\/\\e/g' -e 's/-/\\-/g' -e "s/^[.']/\\\\\&&/"
}

# A flag's value follows it after one space, and its help after any number.
flags() {
  escape | sed -En 's/^  ((\\-., )?\S+)( \S+)? +(.*)/.TP\n\\fB\1\\fR\\fI\3\\fR\n\4/p'
}

describe_command() {
  local help
  help=$("$program" "$1" --help)
  echo ".SS $1"
  escape <<<"$help" | sed -En -e '1s/^usage: (clickd \S+)(.*)/\\fB\1\\fR\2\n.PP/p' -e '3s/.*/\u&./p'
  { grep -vxF "$common_flags" <<<"$help" || true; } | flags
}

page() {
  local name
  cat <<PAGE
.TH CLICKD 1 "" "$("$program" --version)" "User Commands"
.nh
.ad l
.SH NAME
clickd \- serve, train and keep learning click-through-rate models
.SH SYNOPSIS
.B clickd
.IR COMMAND " [" ARGUMENTS ]
.SH DESCRIPTION
$(head -n 1 <<<"$overview")
Flags may stand anywhere. Results go to standard output, and progress and logs to standard error.
.SH OPTIONS
Every command takes these.
$(flags <<<"$common_flags")
.SH COMMANDS
PAGE
  sed -En 's/^  (\w\S*) .*/\1/p' <<<"$overview" | while read -r name; do
    describe_command "$name"
  done
  cat "$(dirname "$0")/sections.man"
}

page >"$2.part"
mv "$2.part" "$2"
