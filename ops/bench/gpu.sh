#!/usr/bin/env bash
# Tests the CUDA back end on this machine's card, and races it against PyTorch, within eight minutes.
# It builds and installs nothing: it needs a build with the tests, and a Python with numpy and torch.
# usage: ops/bench/gpu.sh [PART...] [OPTION...]   (--help lists them)
#        ops/bench/gpu.sh --pack FOLDER           (on the machine that builds: gathers all but Python
#                                                 and cuBLAS, so that FOLDER/ops/bench/gpu.sh runs
#                                                 on another)
#   CLICKD_BUILD         the build folder (build)
#   CLICKD_PYTHON        the interpreter (python3)
#   CLICKD_BENCH_DEVICE  cuda; or emulator or cpu, to rehearse with small sizes and no card
set -euo pipefail

bench=$(cd "$(dirname "$0")" && pwd)
export CLICKD_BUILD=${CLICKD_BUILD:-${bench%/ops/bench}/build}
export PYTHONPATH=$bench${PYTHONPATH:+:$PYTHONPATH}
python=${CLICKD_PYTHON:-python3}

if [[ ${1:-} == --pack ]]; then
  exec "$python" -m speed.gpu.programs "${2:?bench: --pack needs a folder}"
fi
if ! "$python" -c 'import sys, numpy; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; then
  echo "bench: $python is no Python of 3.10 or later with numpy; set CLICKD_PYTHON to one" >&2
  exit 1
fi
exec "$python" -m speed.gpu "$@"
