#!/usr/bin/env bash
# From a fresh clone: installs what is missing, builds build/clickd, and runs its demo.
set -euo pipefail
cd "$(dirname "$0")/.."

ops/setup.sh
ops/build.sh build
exec build/clickd demo "$@"
