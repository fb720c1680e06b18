"""The programs and libraries that a machine with a card needs: finding them, and packing them.

Packing runs on the machine that builds, so this needs only Python's own library.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

BENCH = Path(__file__).resolve().parents[2]
PROGRAMS = ["clickd", "clickd-driver", "clickd-load"]
PLUGIN, EMULATOR = "libclickd_cuda.so", "tests/libclickd_cuda_emulated.so"
PACKED_TESTS, PACKED_LIBRARIES = "card-tests", "lib"
MOST_PACKED_MIB = 60

# These unit tests inject faults, count calls, or test the emulator itself.
NEEDS_EMULATOR = re.compile("emulat|faults|gpu_use|^test_card$")


def card_tests(build: Path) -> list[Path]:
    """The unit tests that ctest labels cuda, but for those that need the emulator."""
    if (build / PACKED_TESTS).is_dir():
        return sorted((build / PACKED_TESTS).iterdir())
    if not shutil.which("ctest"):
        raise SystemExit("bench: ctest is needed to list the unit tests; or use gpu.sh --pack")
    command = ["ctest", "--test-dir", str(build), "--label-regex", "cuda", "--show-only=json-v1"]
    listing = subprocess.run(command, capture_output=True, check=False).stdout
    tests = json.loads(listing or "{}").get("tests", [])
    tests = [test for test in tests if not NEEDS_EMULATOR.search(test["name"])]
    if not tests or not all("command" in test for test in tests):
        raise SystemExit(f"bench: {build} lacks unit tests; build all of it with -DCLICKD_TESTS=ON")
    return sorted({Path(test["command"][0]) for test in tests})


def offer_libraries(build: Path, plugin: Path) -> None:
    """Adds them to the path of the programs that this process starts. Its own loader has read the
    path already, so PyTorch meets no packed library. Without a toolkit, PyTorch's cuBLAS serves."""
    folders = [build / PACKED_LIBRARIES] if (build / PACKED_LIBRARIES).is_dir() else []
    needed = subprocess.run(["ldd", plugin], capture_output=True, text=True, check=False).stdout
    if (
        re.search("libcublas.* not found", needed)
        and (torch := find_spec("torch"))
        and torch.origin
    ):
        folders += Path(torch.origin).parents[1].glob("nvidia/*/lib")
    paths = [os.environ.get("LD_LIBRARY_PATH", ""), *map(str, folders)]
    os.environ["LD_LIBRARY_PATH"] = ":".join(filter(None, paths))


def libraries_of(files: list[Path]) -> list[Path]:
    """But for glibc's, and for cuBLAS, which is far too large."""
    listing = subprocess.check_output([BENCH.parent / "deploy/libraries.sh", *files], text=True)
    return [Path(line) for line in listing.splitlines() if "libcublas" not in line]


def pack(build: Path, folder: Path) -> None:
    plugin = Path(os.environ.get("CLICKD_CUDA_PLUGIN") or build / PLUGIN)
    built = {name: build / name for name in [*PROGRAMS, EMULATOR]} | {PLUGIN: plugin}
    built |= {f"{PACKED_TESTS}/{test.name}": test for test in card_tests(build)}
    if missing := [path for path in built.values() if not path.exists()]:
        raise SystemExit(f"bench: there is no {missing[0]}; build all, with the CUDA toolkit")
    built |= {f"{PACKED_LIBRARIES}/{each.name}": each for each in libraries_of([*built.values()])}
    files = {Path("build", name): path for name, path in built.items()}
    for script in [BENCH / "gpu.sh", *(BENCH / "speed").rglob("*.py")]:
        files["ops/bench" / script.relative_to(BENCH)] = script
    mib = sum(path.stat().st_size for path in files.values()) / 2**20
    if mib >= MOST_PACKED_MIB:
        raise SystemExit(
            f"bench: that would be {mib:.0f} MiB, and the limit is {MOST_PACKED_MIB}; "
            "make a release build, for fewer GPU architectures"
        )
    for name, path in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder / name)
    print(f"bench: packed {mib:.0f} MiB; run {folder}/ops/bench/gpu.sh", file=sys.stderr)


if __name__ == "__main__":
    pack(Path(os.environ["CLICKD_BUILD"]).resolve(), Path(sys.argv[1]))
