#!/usr/bin/env bash
# Runs clickd and its peers in turn, and prints the tables of docs/performance.md.
# usage: ops/bench/speed.sh [PART...] [OPTION...]      (--help lists them)
set -euo pipefail
# shellcheck source=ops/bench/prepare.sh
source "$(dirname "$0")/prepare.sh"

run_benchmark speed-peers.txt speed "$@"
