#!/usr/bin/env bash
# Benchmarks the CUDA back end beside PyTorch. It builds and installs nothing: bring a build folder
# with clickd-driver and libclickd_cuda.so, and point to a Python that has torch and numpy.
# usage: ops/bench/gpu.sh [OPTION...]      (the options of ops/bench/speed.sh)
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
check_python
check_driver
if ((${#missing[@]} > 0)); then
  printf 'bench: %s\n' "${missing[@]}" >&2
  exit 1
fi
PYTHONPATH=$bench${PYTHONPATH:+:$PYTHONPATH} exec "$python" -m speed gpu "$@"
