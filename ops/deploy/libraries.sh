#!/usr/bin/env bash
# Prints the path of each library that the files load, but for glibc's: those have to be the ones of
# the machine that runs them.
# usage: ops/deploy/libraries.sh FILE...
set -euo pipefail

loaded=$(ldd "$@")
if grep -F 'not found' <<<"$loaded" >&2; then
  echo "libraries: $* cannot be loaded on this machine" >&2
  exit 1
fi
sed -E '/^\s*lib(c|m|mvec|dl|rt|pthread|resolv|util)\.so/d' <<<"$loaded" |
  sed -En 's/^\s*lib\S+ => (.*) \(0x\w+\)$/\1/p' | sort -u
