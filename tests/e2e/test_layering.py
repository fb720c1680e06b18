"""The shape of the source tree: who may include whom."""

import re
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# Each may include only itself and those before it.
LAYERS = ["base", "protos", "kernels", "cache", "model", "daemon", "cli", "ops"]

C_SUFFIXES = {".c", ".h"}
CXX_SUFFIXES = {".cu", ".cuh", ".cc", ".cpp", ".cxx", ".hpp"}

# An outside library's headers, and the files that wrap it.
WRAPPERS = {
    "cublas*": ["kernels/cuda/blas.c"],
    "cuda*": ["kernels/cuda/*"],
    "event2/event.h": ["daemon/net/event_loop.[ch]"],
    "event2/thread.h": ["daemon/net/event_loop.c"],
    "event2/bufferevent_ssl.h": ["daemon/net/http/*"],
    "event2/*": ["daemon/net/http/internal.h", "daemon/net/http/arrivals.[ch]"],
    "grpc/*": ["daemon/net/grpc/core.h"],
    "hiredis/*": ["daemon/net/redis/*"],
    "jansson.h": ["base/json/json.h"],
    "lmdb.h": ["base/lmdb/database*.c"],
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
    found = [path for layer in LAYERS for path in sorted((ROOT / layer).rglob("*"))]
    return [path.relative_to(ROOT) for path in found if path.suffix in C_SUFFIXES | CXX_SUFFIXES]


def includes(opening: str) -> Iterator[tuple[Path, str]]:
    """Each source with each header that it names after this quote or bracket."""
    pattern = re.compile(rf'^\s*#\s*include\s*{opening}([^">]+)', re.MULTILINE)
    for source in sources():
        for header in pattern.findall((ROOT / source).read_text()):
            yield source, header


def may_include(source: Path, header: str) -> bool:
    parts = Path(header).parts
    return ".." not in parts and parts[0] in LAYERS[: LAYERS.index(source.parts[0]) + 1]


def wraps(source: Path, header: str) -> bool:
    files = next((files for library, files in WRAPPERS.items() if fnmatch(header, library)), [])
    return any(fnmatch(source.as_posix(), pattern) for pattern in files)


def test_a_folder_includes_only_those_above_it() -> None:
    found = list(includes('"'))
    assert {source.parts[0] for source, _ in found} == set(LAYERS)
    assert [
        f"{source}: {header}" for source, header in found if not may_include(source, header)
    ] == []


def test_the_product_has_cxx_only_in_the_cuda_back_end() -> None:
    assert {path.parent for path in sources() if path.suffix in CXX_SUFFIXES} == {
        Path("kernels/cuda")
    }


def test_an_outside_library_is_included_only_by_its_wrapper() -> None:
    outside = [(source, h) for source, h in includes("<") if not SYSTEM_HEADER.fullmatch(h)]
    assert [f"{source}: {header}" for source, header in outside if not wraps(source, header)] == []
    assert [name for name in WRAPPERS if not any(fnmatch(h, name) for _, h in outside)] == []
