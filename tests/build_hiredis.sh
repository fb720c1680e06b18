#!/usr/bin/env bash
# Builds a hiredis with TLS, which Debian 12's lacks, from the copy in its makers' Python package.
# The libraries are static, so a program that is linked with them runs without LD_LIBRARY_PATH.
# usage: tests/build_hiredis.sh PREFIX      (then give CMake -DCMAKE_PREFIX_PATH=PREFIX)
set -euo pipefail

[[ -f $1/lib/pkgconfig/hiredis_ssl.pc ]] && exit
echo "setup: building a hiredis with TLS in $1" >&2
mkdir -p "$1"/{include/hiredis,lib/pkgconfig}
prefix=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

python3 -m venv venv
venv/bin/pip download --quiet --disable-pip-version-check --no-deps --no-binary hiredis hiredis==3.5.0
tar --extract --strip-components=3 --wildcards --file hiredis-*.tar.gz '*/vendor/hiredis/*'
cp ./*.h "$prefix/include/hiredis"
cc -O2 -fPIC -c {alloc,async,hiredis,net,read,sds,ssl}.c
ar rcs "$prefix/lib/libhiredis.a" {alloc,async,hiredis,net,read,sds}.o
ar rcs "$prefix/lib/libhiredis_ssl.a" ssl.o

describe() {
  printf '%s\n' "Name: $1" "Description: for tests" "Version: 1" "Libs: -L$prefix/lib $2" \
    "Cflags: -I$prefix/include" >"$prefix/lib/pkgconfig/$1.pc"
}
describe hiredis -lhiredis
describe hiredis_ssl "-lhiredis_ssl -lhiredis -lssl -lcrypto"
