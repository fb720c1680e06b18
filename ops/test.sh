#!/usr/bin/env bash
# From a fresh clone: installs what is missing, then runs the linters and the tests, in an optimised
# build and under AddressSanitizer and UndefinedBehaviorSanitizer. docs/testing.md has the stages.
# usage: ops/test.sh [STAGE...]      (lint, release, sanitize and fuzz by default)
set -euo pipefail
cd "$(dirname "$0")/.."

known_stages=(lint release sanitize fuzz coverage crosswise long packages pytorch threads)
export PATH=$PWD/build/venv/bin:$PATH:$PWD/build/programs/bin
export CMAKE_GENERATOR=Ninja # for new build folders; it keeps the cores busier than Make
# Without compiled modules, each of the tests' many Python processes takes seconds to start.
unset PYTHONDONTWRITEBYTECODE
export PYTHONPYCACHEPREFIX=$PWD/build/pycache

install_python_packages() {
  local venv=$1
  shift
  cat "$@" | cmp -s - "$venv/requirements.txt" && return
  echo "setup: installing the Python packages of $* in $venv" >&2
  python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet --no-compile "${@/#/--requirement=}"
  cat "$@" >"$venv/requirements.txt"
}

# Debian has neither. Without them, the tests that use them say so and skip.
install_conda_programs() {
  command -v grpcurl >/dev/null && command -v valkey-server >/dev/null && return
  command -v micromamba >/dev/null || return 0
  echo "setup: installing grpcurl and Valkey from conda-forge in build/programs" >&2
  micromamba create --yes --quiet --prefix "$PWD/build/programs" --channel conda-forge grpcurl valkey-server
}

build_for_tests() {
  ops/build.sh "$1" -DCLICKD_TESTS=ON -DCLICKD_WERROR=ON "${@:2}"
}

# This build has Redis over TLS, while build/ keeps the system's hiredis, as a user's build does.
# -U makes CMake forget a hiredis that it has found before.
build_sanitized() {
  tests/build_hiredis.sh build/hiredis-tls
  build_for_tests build/sanitize -DCLICKD_SANITIZE=ON -DCMAKE_BUILD_TYPE=RelWithDebInfo \
    -U '*HIREDIS*' -DCMAKE_PREFIX_PATH="$PWD/build/hiredis-tls"
}

build_fuzzers() {
  CC=clang CLICKD_TARGET=fuzzers ops/build.sh build/fuzz -DCLICKD_FUZZ=ON -DCLICKD_SANITIZE=ON \
    -DCLICKD_CUDA=OFF -DCLICKD_MPI=OFF -DCMAKE_C_FLAGS_RELEASE=-O1
}

measure_coverage() {
  build_for_tests build/coverage -DCLICKD_CUDA=OFF -DCMAKE_C_FLAGS_RELEASE="-O1 --coverage" \
    -DCMAKE_MODULE_LINKER_FLAGS=--coverage
  find build/coverage -name '*.gcda' -delete
  run_unit_tests build/coverage
  run_program_tests build/coverage "not bulky"
  gcovr --root . build/coverage --filter '.*\.c$' --exclude 'tests/|build/' --fail-under-line 90 \
    --gcov-ignore-parse-errors all -j "$(nproc)"
}

run_unit_tests() {
  ctest --test-dir "$1" --parallel "$(nproc)" --output-on-failure --no-tests=error "${@:2}"
}

# Tests also wait, so there is one more worker than cores.
run_pytest() {
  CLICKD_BUILD=$1 pytest --quiet --numprocesses $(($(nproc) + 1)) --maxprocesses 8 "${@:2}"
}

run_program_tests() {
  run_pytest "$1" -m "$2" --ignore=tests/e2e/{fuzz,packages,pytorch}
}

# Side by side, since each has stretches that leave a core idle.
prepare() {
  local failed=0 started=()
  install_python_packages build/venv tests/requirements.txt &
  started+=($!)
  install_conda_programs &
  started+=($!)
  { [[ $1 == " sanitize " ]] || build_for_tests build; } &
  started+=($!)
  { [[ ! $1 =~ sanitize|crosswise ]] || build_sanitized; } &
  started+=($!)
  { [[ ! $1 =~ fuzz|long ]] || build_fuzzers; } &
  started+=($!)
  for job in "${started[@]}"; do
    wait "$job" || failed=1
  done
  return "$failed"
}

run_stage() {
  echo "== $1, after $SECONDS s" >&2
  case $1 in
    lint) ops/lint.sh build ;;
    release)
      run_unit_tests build
      run_program_tests build bulky
      # The Redis tests run in the sanitize stage too, but not on the system's hiredis.
      run_pytest build tests/e2e/packages/test_unpacked.py tests/e2e/fleet/test_redis_kinds.py \
        tests/e2e/daemon/test_redis_{events,link}.py
      ;;
    sanitize)
      run_unit_tests build/sanitize
      CLICKD_REQUIRE_REDIS_TLS=1 run_program_tests build/sanitize "not bulky"
      ;;
    fuzz) run_pytest build tests/e2e/fuzz ;;
    long) CLICKD_LONG=1 run_pytest build -rP tests/e2e/{faults,fuzz} ;;
    threads)
      build_for_tests build/threads -DCLICKD_CUDA=OFF -DCMAKE_C_FLAGS_RELEASE="-O2 -g -fsanitize=thread"
      run_unit_tests build/threads --label-exclude cuda \
        --tests-regex 'thread|queue|priority|row_|splits|scoring|training|commit|journal|learner|join'
      ;;
    coverage) measure_coverage ;;
    crosswise)
      run_program_tests build "not bulky"
      run_program_tests build/sanitize bulky
      ;;
    packages)
      ops/setup.sh --packages
      run_pytest build tests/e2e/packages
      ;;
    pytorch)
      install_python_packages build/pytorch-venv tests/{,pytorch-}requirements.txt
      PATH=$PWD/build/pytorch-venv/bin:$PATH run_pytest build tests/e2e/pytorch
      ;;
  esac
}

stages=("$@")
((${#stages[@]} > 0)) || stages=(lint release sanitize fuzz)
for stage in "${stages[@]}"; do
  if [[ " ${known_stages[*]} " != *" $stage "* ]]; then
    echo "usage: ops/test.sh [STAGE...], with stages of: ${known_stages[*]}" >&2
    exit 2
  fi
done

ops/setup.sh --tests
prepare " ${stages[*]} "
for stage in "${stages[@]}"; do
  run_stage "$stage"
done
