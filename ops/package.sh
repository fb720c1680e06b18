#!/usr/bin/env bash
# Makes a package of a finished build, and prints its path.
# usage: ops/package.sh (deb | tarball [--without-cublas]) [--build FOLDER] [--out FOLDER]
#   --without-cublas  leave cuBLAS to the host; it is most of a tarball's size
#   --build           the build to pack (build)
#   --out             where the package goes (the build's folder)
set -euo pipefail
shopt -s inherit_errexit
umask 022

deploy=$(cd "$(dirname "$0")" && pwd)/deploy
build=${deploy%/ops/deploy}/build
with_cublas=true

fail() {
  echo "package: $1" >&2
  exit "${2:-1}"
}

help() {
  sed -n '3,6s/^# //p' "$0"
}

usage() {
  fail "$1"$'\n'"$(help)" 2
}

need() {
  command -v "$1" >/dev/null || fail "this needs $1, of the Debian package $2"
}

cached() {
  sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"
}

# Also credits what is compiled in: xxHash, and the CUDA runtime in the plug-in.
install_into() {
  cmake --install "$build" --prefix "$1" --strip >/dev/null ||
    fail "the build in $build is not finished; run: cmake --build $build"
  program=$1/bin/clickd
  plugin=$1/lib/clickd/libclickd_cuda.so
  docs=$1/share/doc/clickd
  "$deploy/licenses.sh" "$docs/licenses" "$(pkg-config --variable=includedir libxxhash)/xxhash.h"
  if [[ -f $plugin ]]; then
    "$deploy/licenses.sh" "$docs/licenses" "$(cached CUDA_cudart_static_LIBRARY)"
  fi
}

oldest_glibc() {
  readelf --version-info --wide "$@" | grep -o 'Name: GLIBC_[0-9.]\+' | cut -d _ -f 2 | sort -V |
    tail -n 1
}

make_tarball() {
  local name root found libraries glibc
  name=clickd-$version-linux-$(uname -m)
  root=$stage/$name
  install_into "$root"
  found=$("$deploy/libraries.sh" "$program")
  if [[ -f $plugin ]] && $with_cublas; then
    found=$("$deploy/libraries.sh" "$program" "$plugin")
  fi
  mapfile -t libraries <<<"$found"
  install -D -m 644 -t "$root/lib/clickd" "${libraries[@]}"
  "$deploy/licenses.sh" "$docs/licenses" "${libraries[@]}"
  glibc=$(oldest_glibc "$program" "$root"/lib/clickd/*)
  printf '%s\n' "clickd $version. Move this folder anywhere, and run bin/clickd." \
    "It needs glibc $glibc or later. See share/doc/clickd/docs/deployment.md." >"$root/README"
  echo "package: it needs glibc $glibc or later" >&2
  package=$name.tar.gz
  tar --create --gzip --sort=name --owner=0 --group=0 --file "$stage/$package" -C "$stage" "$name"
}

# Of the program alone, so that a machine without CUDA can install it.
dependencies() {
  mkdir "$stage/debian"
  touch "$stage/debian/control"
  (cd "$stage" && dpkg-shlibdeps -O --warnings=0 "$program") | sed 's/^shlibs:Depends=//'
}

# Where Debian wants things that `cmake --install` puts elsewhere.
arrange_for_debian() {
  mkdir -p "$1/etc/default" "$1/lib"
  mv "$1/usr/share/clickd/clickd.default" "$1/etc/default/clickd"
  mv "$1/usr/lib/systemd" "$1/lib"
  mv "$1/usr/share/zsh/site-functions" "$1/usr/share/zsh/vendor-completions"
  gzip -9n "$1/usr/share/man/man1/clickd.1"
  install -m 644 "$deploy/debian/copyright" "$docs"
}

make_deb() {
  need dpkg-shlibdeps dpkg-dev
  local root=$stage/root architecture depends
  architecture=$(dpkg --print-architecture)
  install_into "$root/usr"
  arrange_for_debian "$root"
  install -D -t "$root/DEBIAN" "$deploy"/debian/{postinst,prerm,postrm}
  echo /etc/default/clickd >"$root/DEBIAN/conffiles"
  (cd "$root" && find lib usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
  depends=$(dependencies)
  cat - "$deploy/debian/control" >"$root/DEBIAN/control" <<CONTROL
Package: clickd
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-clickd} <${DEBEMAIL:-root@localhost}>
Installed-Size: $(du -sk "$root" | cut -f 1)
Depends: adduser, $depends
CONTROL
  package=clickd_${version}_$architecture.deb
  dpkg-deb --root-owner-group -Zgzip --build "$root" "$stage/$package" >/dev/null
}

kind=
while (($# > 0)); do
  case $1 in
    deb | tarball) [[ -z $kind ]] || usage "name one kind of package"; kind=$1 ;;
    -h | --help) help; exit ;;
    --without-cublas) with_cublas=false ;;
    --build) (($# > 1)) || usage "$1 needs a folder"; build=$2; shift ;;
    --out) (($# > 1)) || usage "$1 needs a folder"; out=$2; shift ;;
    *) usage "unknown argument $1" ;;
  esac
  shift
done
[[ -n $kind ]] || usage "say which kind of package to make"
[[ $kind == tarball ]] || $with_cublas || usage "a .deb never holds cuBLAS"
[[ -f $build/CMakeCache.txt ]] ||
  fail "there is no build in $build; make one with: ops/build.sh build"

version=$(cached CMAKE_PROJECT_VERSION)
out=${out:-$build}
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
"make_$kind"
mkdir -p "$out"
mv "$stage/$package" "$out"
realpath "$out/$package"
