#!/usr/bin/env bash
# Copies the licences of other people's files into a folder, and notes in its INDEX which is whose.
# usage: ops/deploy/licenses.sh FOLDER FILE...
set -euo pipefail

folder=$1
shift
mkdir -p "$folder"

# Where /usr is merged, dpkg may know a file by either of its paths.
package_of() {
  local file
  file=$(realpath "$1")
  dpkg-query --search "$file" "${file#/usr}" 2>/dev/null | sed -n '1s/[:,].*//p' || true
}

# As NVIDIA's installer leaves it, or NVIDIA's wheels.
toolkit_license() {
  local root file
  root=$(dirname "$(realpath "$1")")/..
  for file in "$root"/{,../../}{EULA.txt,LICENSE} "$root"/dist-info/nvidia_cublas*/licenses/*; do
    [[ -f $file ]] && echo "$file" && return
  done
  return 0
}

# Debian's files point to the common licences instead of repeating them.
copy_license() {
  local common
  install -m 644 "$1" "$folder/$2"
  for common in /usr/share/common-licenses/*; do
    if grep -qwF "$common" "$1"; then
      install -m 644 "$common" "$folder"
    fi
  done
}

declare -A copied
for file in "$@"; do
  name=$(package_of "$file")
  license=/usr/share/doc/$name/copyright
  if [[ ! -f $license && ${file##*/} == libcu* ]]; then
    name=cuda-toolkit
    license=$(toolkit_license "$file")
  fi
  if [[ ! -f $license ]]; then
    echo "licenses: found none for $file; add it before you pass the package on" >&2
    name="none was found"
  elif [[ -z ${copied[$name]:-} ]]; then
    copy_license "$license" "$name"
    copied[$name]=yes
  fi
  echo "${file##*/}: $name" >>"$folder/INDEX"
done
