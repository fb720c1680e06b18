#!/usr/bin/env bash
# Configures and builds in a folder, quietly unless that fails. CLICKD_TARGET names a part of it.
# usage: ops/build.sh FOLDER [CMAKE OPTION...]
set -euo pipefail
cd "$(dirname "$0")/.."

folder=$1
shift
mkdir -p "$folder"
log=$folder/build.log
echo "build: compiling in $folder/ (the output goes to $log)" >&2
compile=(cmake --build "$folder" --parallel "$(nproc)" --target "${CLICKD_TARGET:-all}")
if ! { cmake -B "$folder" "$@" && "${compile[@]}"; } >"$log" 2>&1; then
  tail -n 60 "$log" >&2
  exit 1
fi
sed -n 's/^-- \(CUDA\|MPI\)/build: \1/p' "$log" >&2
