#!/usr/bin/env bash
# From a fresh clone: installs what is missing, then runs the linters and every test, in an optimised
# build and under AddressSanitizer and UndefinedBehaviorSanitizer.
# usage: ops/test.sh [lint] [release] [sanitize]      (all three by default)
set -euo pipefail
cd "$(dirname "$0")/.."

venv=$PWD/build/venv
export PATH=$venv/bin:$PATH:$PWD/build/grpcurl/bin

install_python_packages() {
  cmp -s tests/requirements.txt "$venv/requirements.txt" && return
  echo "setup: installing the Python packages of tests/requirements.txt in build/venv" >&2
  python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet --requirement tests/requirements.txt
  cp tests/requirements.txt "$venv/requirements.txt"
}

# Debian has no grpcurl. Without it, the tests that use it say so and skip.
install_grpcurl() {
  command -v grpcurl >/dev/null && return
  command -v micromamba >/dev/null || return 0
  echo "setup: installing grpcurl from conda-forge in build/grpcurl" >&2
  micromamba create --yes --quiet --prefix "$PWD/build/grpcurl" --channel conda-forge grpcurl
}

build_for_tests() {
  ops/build.sh "$1" -DCLICKD_TESTS=ON -DCLICKD_WERROR=ON "${@:2}"
}

run_tests() {
  ctest --test-dir "$1" --parallel "$(nproc)" --output-on-failure --no-tests=error
  CLICKD_BUILD=$1 pytest --quiet --numprocesses auto --maxprocesses 8
}

run_stage() {
  echo "== $1" >&2
  case $1 in
    lint)
      build_for_tests build
      ops/lint.sh build
      ;;
    release)
      build_for_tests build
      run_tests build
      ;;
    sanitize)
      build_for_tests build/sanitize -DCLICKD_SANITIZE=ON -DCMAKE_BUILD_TYPE=RelWithDebInfo
      run_tests build/sanitize
      ;;
  esac
}

stages=("$@")
((${#stages[@]} > 0)) || stages=(lint release sanitize)
for stage in "${stages[@]}"; do
  if [[ ! $stage =~ ^(lint|release|sanitize)$ ]]; then
    echo "usage: ops/test.sh [lint] [release] [sanitize]" >&2
    exit 2
  fi
done

ops/setup.sh --tests
install_python_packages
install_grpcurl
for stage in "${stages[@]}"; do
  run_stage "$stage"
done
