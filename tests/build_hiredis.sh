#!/usr/bin/env bash
# Builds a hiredis with TLS, which Debian 12's lacks, from the copy in its makers' Python package.
# usage: tests/build_hiredis.sh PREFIX      (then set PKG_CONFIG_PATH=PREFIX/lib)
set -euo pipefail

[[ -f $1/lib/hiredis_ssl.pc ]] && exit
mkdir -p "$1"/{include/hiredis,lib,source}
prefix=$(realpath "$1")
cd "$prefix/source"
pip download --quiet --no-deps --no-binary hiredis hiredis==3.5.0
tar --extract --strip-components=3 --wildcards --file hiredis-*.tar.gz '*/vendor/hiredis/*'
cp ./*.h "$prefix/include/hiredis"
cc -O2 -shared -fPIC -o "$prefix/lib/libhiredis.so" {alloc,async,hiredis,net,read,sds,sockcompat}.c
cc -O2 -shared -fPIC -o "$prefix/lib/libhiredis_ssl.so" ssl.c -lssl -lcrypto

for name in hiredis hiredis_ssl; do
  printf '%s\n' "Name: $name" "Description: for tests" "Version: 1" \
    "Libs: -L$prefix/lib -l$name" "Cflags: -I$prefix/include" >"$prefix/lib/$name.pc"
done
