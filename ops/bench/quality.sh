#!/usr/bin/env bash
# Trains clickd and its peers on four data sets, and prints the tables of docs/quality.md. Given an
# earlier clickd program, it also compares the CPU time of their default training.
# usage: ops/bench/quality.sh DATA_FOLDER [EARLIER_CLICKD]
set -euo pipefail
# shellcheck source=ops/bench/prepare.sh
source "$(dirname "$0")/prepare.sh"

if (($# < 1 || $# > 2)) || [[ ! -d $1 ]]; then
  echo "usage: ops/bench/quality.sh DATA_FOLDER [EARLIER_CLICKD] (docs/quality.md has the layout)" >&2
  exit 2
fi
if (($# == 2)) && [[ ! -f $2 || ! -x $2 ]]; then
  echo "bench: $2 is not a program; name an earlier build's clickd" >&2
  exit 2
fi
run_benchmark peers.txt quality.comparison "$@"
