# shellcheck shell=bash
# Sourced by the benchmarks.

# usage: run_benchmark REQUIREMENTS MODULE [ARGUMENT...]
# Builds clickd unless CLICKD_BUILD names a build, and installs the requirements in build/bench-venv.
run_benchmark() {
  local bench root venv
  bench=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
  root=${bench%/ops/bench}
  venv=$root/build/bench-venv

  if [[ -z ${CLICKD_BUILD:-} ]]; then
    "$root/ops/setup.sh"
    "$root/ops/build.sh" build
    export CLICKD_BUILD=$root/build
  elif [[ ! -x $CLICKD_BUILD/clickd ]]; then
    echo "bench: CLICKD_BUILD is $CLICKD_BUILD, which has no clickd; unset it to build one" >&2
    return 1
  fi

  if [[ ! -x $venv/bin/pip ]] && ! python3 -m venv "$venv" >&2; then
    echo "bench: this needs Python 3.11 or later with venv; on Debian, install python3-venv" >&2
    return 1
  fi
  echo "bench: installing what is missing of ops/bench/$1 in build/bench-venv" >&2
  "$venv/bin/pip" install --quiet --disable-pip-version-check --requirement "$bench/$1" >&2

  PYTHONPATH=$bench exec "$venv/bin/python" -P -m "$2" "${@:3}"
}
