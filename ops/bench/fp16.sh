#!/usr/bin/env bash
# Trains a large Wide&Deep on made-up clicks in fp16 and in fp32, and fails unless they agree.
# usage: ops/bench/fp16.sh
set -euo pipefail
# shellcheck source=ops/bench/prepare.sh
source "$(dirname "$0")/prepare.sh"

if (($# != 0)); then
  echo "usage: ops/bench/fp16.sh" >&2
  exit 2
fi
run_benchmark requirements.txt quality.large_fp16
