#!/usr/bin/env bash
# Trains a large Wide&Deep on made-up clicks in fp16 and in fp32, and fails unless they agree.
# usage: ops/bench/fp16.sh [BATCH_SIZE]      (16384; a smaller one takes less time)
set -euo pipefail
# shellcheck source=ops/bench/prepare.sh
source "$(dirname "$0")/prepare.sh"

if (($# > 1)) || [[ ! ${1-1} =~ ^[1-9][0-9]*$ ]]; then
  echo "usage: ops/bench/fp16.sh [BATCH_SIZE]" >&2
  exit 2
fi
run_benchmark requirements.txt quality.large_fp16 "$@"
