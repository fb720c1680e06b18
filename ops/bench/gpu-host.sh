#!/usr/bin/env bash
# Measures what the host does for a GPU, with a runtime that only records calls. It needs the CUDA
# toolkit, and no card.
# usage: ops/bench/gpu-host.sh [--json] [OPTION...]      (--help lists them)
set -euo pipefail
# shellcheck source=ops/bench/prepare.sh
source "$(dirname "$0")/prepare.sh"

run_benchmark numpy.txt speed.gpu_host "$@"
