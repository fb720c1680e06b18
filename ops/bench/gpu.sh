#!/usr/bin/env bash
# Benchmarks the CUDA back end beside PyTorch. It builds and installs nothing: it needs clickd-driver
# and libclickd_cuda.so, and a Python that has torch and numpy.
# usage: ops/bench/gpu.sh [OPTION...]      (the options of ops/bench/speed.sh)
#        ops/bench/gpu.sh --pack FOLDER    (on the machine that builds: gathers all but Python, so
#                                          that FOLDER/ops/bench/gpu.sh runs on another)
#   CLICKD_BUILD         the build folder (build)
#   CLICKD_PYTHON        the interpreter (python3)
#   CLICKD_BENCH_DEVICE  cuda, or cpu to rehearse without a card
set -euo pipefail

bench=$(cd "$(dirname "$0")" && pwd)
export CLICKD_BUILD=${CLICKD_BUILD:-${bench%/ops/bench}/build}
python=${CLICKD_PYTHON:-python3}
device=${CLICKD_BENCH_DEVICE:-cuda}
driver=$CLICKD_BUILD/clickd-driver
plugin=${CLICKD_CUDA_PLUGIN:-$CLICKD_BUILD/libclickd_cuda.so}
missing=()

pack() {
  mkdir -p "$1/ops/bench/speed" "$1/build/lib"
  cp "$bench/gpu.sh" "$1/ops/bench"
  cp "$bench"/speed/*.py "$1/ops/bench/speed"
  cp "$driver" "$1/build"
  cp "$plugin" "$1/build/libclickd_cuda.so"
  "$bench/../deploy/libraries.sh" "$driver" | xargs -r -d '\n' cp -t "$1/build/lib"
}

# A machine without the toolkit may still have cuBLAS, among PyTorch's packages.
find_libraries() {
  local folders=("$CLICKD_BUILD/lib") torch
  if [[ $(ldd "$plugin" 2>/dev/null) == *"not found"* ]] &&
    torch=$("$python" -c 'import torch; print(torch.__path__[0])' 2>/dev/null); then
    folders+=("$torch"/../nvidia/*/lib)
  fi
  LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$(IFS=: && echo "${folders[*]}")
  export LD_LIBRARY_PATH
}

check_python() {
  local name
  if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; then
    missing+=("$python is no Python of 3.10 or later; set CLICKD_PYTHON to one with torch and numpy")
    return
  fi
  for name in numpy torch; do
    if ! "$python" -c "import $name" 2>/dev/null; then
      missing+=("$python cannot import $name; set CLICKD_PYTHON to a Python that can")
      return
    fi
  done
  if [[ $device == cuda ]] && ! "$python" -c 'import torch; assert torch.cuda.is_available()' 2>/dev/null; then
    missing+=("PyTorch finds no GPU; see that nvidia-smi lists one, and that torch was built for CUDA")
  fi
}

# The driver opens its device before its model, so with none it fails either way, and says where.
check_driver() {
  local said
  if [[ ! -x $driver ]]; then
    missing+=("there is no $driver; build it with ops/build.sh, or set CLICKD_BUILD")
  elif [[ $device == cuda && ! -f $plugin ]]; then
    missing+=("there is no $plugin; build it on a machine with the CUDA toolkit")
  elif ! said=$("$driver" run /no-model "runtime.device=$device" 2>&1) && [[ $said != */no-model* ]]; then
    missing+=("$said")
  fi
}

if [[ $device != cuda && $device != cpu ]]; then
  echo "bench: CLICKD_BENCH_DEVICE is $device, and must be cuda or cpu" >&2
  exit 2
fi
if [[ ${1:-} == --pack ]]; then
  pack "${2:?bench: --pack needs a folder}"
  exit
fi
find_libraries
check_python
check_driver
if ((${#missing[@]} > 0)); then
  printf 'bench: %s\n' "${missing[@]}" >&2
  exit 1
fi
PYTHONPATH=$bench${PYTHONPATH:+:$PYTHONPATH} exec "$python" -m speed gpu "$@"
