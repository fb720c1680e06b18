#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that are missing, and says which.
# With --tests, also those that the tests and the linters need; with --packages, also those that
# the `packages` stage of ops/test.sh needs.
set -euo pipefail

packages=(
  ca-certificates cmake gcc libc6-dev make pkg-config
  grpc-proto libgrpc-dev libprotobuf-c-dev protobuf-c-compiler protobuf-compiler
  libevent-dev libhiredis-dev libjansson-dev liblmdb-dev libssl-dev libxxhash-dev libyaml-dev
  libc-ares-dev libre2-dev libzstd-dev zlib1g-dev
)
# nvcc needs a C++ compiler for the plug-in.
if command -v nvcc >/dev/null || [[ -x /usr/local/cuda/bin/nvcc ]]; then
  packages+=(g++)
fi
if [[ ${1:-} == --packages ]]; then
  packages+=(golang-github-golang-protobuf-1-5-dev golang-go golang-google-grpc-dev protoc-gen-go
    protoc-gen-go-grpc)
fi
if [[ ${1:-} == --tests || ${1:-} == --packages ]]; then
  packages+=(clang clang-format clang-tidy curl dpkg-dev fish git groff-base libclang-rt-dev
    libcmocka-dev libopenmpi-dev ninja-build openmpi-bin openssl prometheus python3 python3-venv
    redis-server redis-tools shellcheck strace zsh)
  # Ubuntu has Chromium only as a snap.
  if grep -qsx ID=debian /etc/os-release; then
    packages+=(chromium chromium-driver fonts-dejavu-core)
  fi
  # For the check of the Arm kernels, which an Arm machine runs as its own.
  if [[ $(uname -m) == x86_64 ]]; then
    packages+=(gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user)
  fi
fi

if ! command -v apt-get >/dev/null; then
  echo "setup: there is no apt-get here; if the build fails, install your system's equivalents of:" \
    "${packages[*]}" >&2
  exit 0
fi

missing=()
for package in "${packages[@]}"; do
  if [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
    missing+=("$package")
  fi
done
((${#missing[@]} > 0)) || exit 0

echo "setup: installing ${missing[*]}" >&2
as_root=()
if ((EUID != 0)); then
  if ! command -v sudo >/dev/null; then
    echo "setup: that needs root; run 'apt-get install ${missing[*]}' as root, and try again" >&2
    exit 1
  fi
  as_root=(sudo)
fi
"${as_root[@]}" apt-get update -qq >&2
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
  apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
