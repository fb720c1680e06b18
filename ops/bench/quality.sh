#!/usr/bin/env bash
# Trains clickd and its peers on three data sets, and prints the tables of docs/quality.md.
# usage: ops/bench/quality.sh DATA_FOLDER
set -euo pipefail
# shellcheck source=ops/bench/prepare.sh
source "$(dirname "$0")/prepare.sh"

if (($# != 1)) || [[ ! -d $1 ]]; then
  echo "usage: ops/bench/quality.sh DATA_FOLDER (docs/quality.md has its layout)" >&2
  exit 2
fi
run_benchmark peers.txt quality.comparison "$1"
