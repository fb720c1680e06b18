"""The shape of the source tree: who may include whom."""

import re
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

# From the bottom up. A file may include those of its own folder, and of the folders before it.
FOLDERS = """
    base base/json base/config base/sort base/lmdb base/threads
    protos
    kernels/formulas kernels kernels/cpu kernels/cpu/templates kernels/cpu/sets kernels/cuda
    kernels/selftest kernels/device
    cache
    model/settings model/features model/network model/network/layers model/network/architectures
    model/store model/checkpoint model/scoring model/training model/metrics model/placement
    daemon/net daemon/net/grpc daemon/net/http daemon/net/redis daemon/journal
    daemon/learning/examples daemon/learning daemon/serving daemon/rollout daemon/fleet
    daemon/feedback daemon/api daemon/api/monitoring daemon/api/rest daemon/api/kserve
    daemon/api/rpc daemon
    cli/readers/bytes cli/readers/text cli/readers/cells cli/readers/formats cli/readers/binary
    cli/readers/csv cli/readers cli/common cli/client cli/offline cli/runs cli/init cli/reports
    cli/journal cli/simulation cli/commands cli/demo cli/mpi cli
    ops/bench/recorder ops/bench/driver ops/bench/load
""".split()  # noqa: SIM905
TOP_FOLDERS = sorted({folder.split("/")[0] for folder in FOLDERS})

C_SUFFIXES = {".c", ".h"}
CXX_SUFFIXES = {".cu", ".cuh", ".cc", ".cpp", ".cxx", ".hpp"}

# An outside library's headers, and the files that wrap it.
WRAPPERS = {
    "cublas*": ["kernels/cuda/blas.c", "ops/bench/recorder/blas.c"],
    "cuda*": ["kernels/cuda/*", "ops/bench/recorder/record.h"],
    "event2/event.h": ["daemon/net/event_loop.[ch]"],
    "event2/thread.h": ["daemon/net/event_loop.c"],
    "event2/bufferevent_ssl.h": ["daemon/net/http/*"],
    "event2/*": ["daemon/net/http/internal.h", "daemon/net/http/arrivals.[ch]"],
    "grpc/*": ["daemon/net/grpc/core.h"],
    "hiredis/*": ["daemon/net/redis/*"],
    "jansson.h": ["base/json/json.h"],
    "lmdb.h": ["base/lmdb/*.c"],
    "mpi.h": ["cli/mpi/plugin.c"],
    "openssl/*": ["daemon/net/tls.c", "daemon/net/http/guard.c", "daemon/net/redis/tls.c"],
    "protobuf-c/*": ["protos/message.h", "daemon/net/grpc/*.h"],
    "xxhash.h": ["base/hash.c"],
    "yaml.h": ["base/config/tree.c"],
    "zlib.h": ["cli/readers/bytes/gzip.c", "daemon/net/grpc/inflate.c", "cli/common/compression.c"],
    "zstd*": ["cli/readers/bytes/zstd.c", "cli/common/compression.c"],
}

# What the compiler and the C library bring.
SYSTEM_HEADER = re.compile(
    r"((sys|arpa|netinet|linux)/\w+|std\w+|\w*intrin|arm_neon|assert|cpuid|ctype|dirent|dlfcn|endian|errno"
    r"|fcntl|fenv|float|fnmatch|ftw|glob|iconv|inttypes|libgen|limits|locale|malloc|math|netdb|poll"
    r"|pthread|sched|semaphore|setjmp|signal|spawn|strings?|termios|time|unistd)\.h"
)


def sources() -> list[Path]:
    found = [path for top in TOP_FOLDERS for path in sorted((ROOT / top).rglob("*"))]
    return [path.relative_to(ROOT) for path in found if path.suffix in C_SUFFIXES | CXX_SUFFIXES]


def includes(opening: str) -> Iterator[tuple[Path, str]]:
    """Each source with each header that it names after this quote or bracket."""
    pattern = re.compile(rf'^\s*#\s*include\s*{opening}([^">]+)', re.MULTILINE)
    for source in sources():
        for header in pattern.findall((ROOT / source).read_text()):
            yield source, header


def folder_of(header: str) -> str:
    """Generated headers and embedded files count as part of the nearest folder with sources."""
    return next((str(each) for each in Path(header).parents if str(each) in FOLDERS), "")


def may_include(source: Path, header: str) -> bool:
    below = FOLDERS[: FOLDERS.index(str(source.parent)) + 1]
    return ".." not in Path(header).parts and folder_of(header) in below


def wraps(source: Path, header: str) -> bool:
    files = next((files for library, files in WRAPPERS.items() if fnmatch(header, library)), [])
    return any(fnmatch(source.as_posix(), pattern) for pattern in files)


def test_every_folder_of_sources_has_its_place_in_the_order() -> None:
    assert sorted({str(source.parent) for source in sources()}) == sorted(FOLDERS)


def test_no_include_points_upwards() -> None:
    found = list(includes('"'))
    assert {source.parts[0] for source, _ in found} == set(TOP_FOLDERS)
    assert [
        f"{source}: {header}" for source, header in found if not may_include(source, header)
    ] == []


@pytest.mark.parametrize(
    ("source", "header", "allowed"),
    [
        ("daemon/fleet/lease.c", "daemon/rollout/rollout.h", True),
        ("daemon/rollout/swap.c", "daemon/fleet/lease.h", False),
        ("daemon/net/http/call.c", "daemon/daemon.h", False),
        ("model/network/pass.c", "model/network/layers/layers.h", False),
        ("base/log.c", "base/json/json.h", False),
        ("cache/row_log.c", "model/store/model.h", False),
        ("cache/row_log.c", "cache/../model/store/model.h", False),
        ("cache/row_log.c", "row_log.h", False),
    ],
)
def test_the_rule_sees_subfolders(source: str, header: str, allowed: bool) -> None:
    assert may_include(Path(source), header) == allowed


def test_the_product_has_cxx_only_in_the_cuda_back_end() -> None:
    assert {path.parent for path in sources() if path.suffix in CXX_SUFFIXES} == {
        Path("kernels/cuda")
    }


def test_an_outside_library_is_included_only_by_its_wrapper() -> None:
    outside = [(source, h) for source, h in includes("<") if not SYSTEM_HEADER.fullmatch(h)]
    assert [f"{source}: {header}" for source, header in outside if not wraps(source, header)] == []
    assert [name for name in WRAPPERS if not any(fnmatch(h, name) for _, h in outside)] == []
