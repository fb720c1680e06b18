#!/usr/bin/env bash
# Runs every linter over the tree. ops/test.sh installs them, and makes the build that this needs.
# usage: ops/lint.sh BUILD_FOLDER
set -euo pipefail
cd "$(dirname "$0")/.."

build=$1

sources() {
  git ls-files -z --cached --others --exclude-standard -- "$@"
}

# What the build compiles of ours. The .cu files are checked as the emulator compiles them.
compiled_sources() {
  python3 - "$build" <<'PYTHON'
import json, pathlib, sys
build = pathlib.Path(sys.argv[1]).resolve()
entries = json.loads((build / "compile_commands.json").read_text())
entries = [e for e in entries if "nvcc" not in e["command"].split()[0]]
entries = [e for e in entries if build not in pathlib.Path(e["file"]).resolve().parents]
unique = {entry["file"]: entry for entry in entries}
(build / "tidy").mkdir(exist_ok=True)
(build / "tidy" / "compile_commands.json").write_text(json.dumps(list(unique.values())))
print(*unique, sep="\0", end="\0")
PYTHON
}

echo "lint: clang-format" >&2
sources '*.c' '*.h' '*.cu' '*.cuh' '*.cpp' | xargs -0 clang-format --dry-run --Werror

echo "lint: shellcheck" >&2
sources '*.sh' '*.bash' .ci/run 'ops/deploy/debian/p*' | xargs -0 shellcheck

echo "lint: ruff and mypy" >&2
ruff check --quiet
ruff format --quiet --check
sources '*.py' ':!tests/e2e' ':!tests/fixtures' | xargs -0 mypy --no-error-summary &
mypy=$!

# One file a run: given several, clang-tidy 14 carries a va_list's state from one to the next.
# The analyzer's usual bound on a function's paths, 225,000, would double the time.
echo "lint: clang-tidy" >&2
bound=(--extra-arg={-Xclang,-analyzer-config,-Xclang,max-nodes="${CLICKD_ANALYZER_NODES:-30000}"})
compiled_sources | xargs -0 -n 1 -P "$(nproc)" clang-tidy --quiet "${bound[@]}" -p "$build/tidy" 2>&1 |
  sed '/^[0-9]* warnings\? generated\.$/d'
wait "$mypy"
