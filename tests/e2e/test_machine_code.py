"""What nvcc made of the CUDA plug-in's kernels, for each architecture of the build."""

import re
import subprocess
from pathlib import Path

import pytest

from support.machine_code import kernels_in, lines_of
from support.program import BUILD, ROOT

PLUGIN = BUILD / "libclickd_cuda.so"
LOOKUP = ROOT / "kernels/cuda/lookup.cu"

pytestmark = [
    pytest.mark.bulky,
    pytest.mark.skipif(not PLUGIN.exists(), reason="needs the CUDA plug-in"),
]


def uses_of_local_memory(kernel):
    """A spilled register goes there, and so does an array that registers cannot hold."""
    uses = [f"{kernel.local_bytes} bytes of local memory"] if kernel.local_bytes else []
    return [f"{kernel}: {use}" for use in uses + kernel.having("LDL", "STL")[:1]]


def faults_in_row_loads(kernel, source):
    """__ldg gives the loads that are marked CONSTANT. Buckets have such loads too, so only line
    numbers tell that some are of rows. nvcc is too loose with them to judge the plain loads."""
    loads = [load for load in kernel.having("LDG") if "CONSTANT" in load.words]
    faults = [f"{load} is narrow" for load in loads if "128" not in load.words]
    pool = lines_of(source, "pool")
    if not any(load.is_from(pool) for load in loads):
        faults.append("pool reads no row through __ldg")
    return [f"{kernel}: {fault}" for fault in faults]


def named(kernels, name):
    found = [kernel for kernel in kernels if f"{len(name)}{name}" in kernel.name]
    assert found, f"there is no kernel {name}"
    return found


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    return kernels_in(PLUGIN, tmp_path_factory.mktemp("cubins"))


def test_no_kernel_spills(kernels):
    sources = "".join(path.read_text() for path in LOOKUP.parent.glob("*.cu"))
    assert len({kernel.name for kernel in kernels}) >= sources.count("__global__") > 0
    assert all(kernel.having("EXIT") for kernel in kernels)
    assert [use for kernel in kernels for use in uses_of_local_memory(kernel)] == []


def test_the_lookup_reads_rows_16_bytes_at_once(kernels):
    lookups = named(kernels, "lookup")
    assert {each.architecture for each in lookups} == {each.architecture for each in kernels}
    assert [fault for kernel in lookups for fault in faults_in_row_loads(kernel, LOOKUP)] == []


PLANTED = """
enum way { SOUND, SCALAR_LDG, SCALAR_PLAIN };

static __device__ float4 load_quad(const float *row, way w) {
    if (w == SCALAR_PLAIN)
        return {row[0], row[1], row[2], row[3]};
    if (w == SCALAR_LDG)
        return {__ldg(row), __ldg(row + 1), __ldg(row + 2), __ldg(row + 3)};
    return __ldg(reinterpret_cast<const float4 *>(row));
}

static __device__ float pool(const float *row, way w) {
    float4 q = load_quad(row, w);
    return q.x * q.y + q.z * q.w;
}

#define LOOKUP(name, chosen)                                             \\
    __global__ void name(float *rows, const uint4 *bucket) {            \\
        uint4 b = __ldg(bucket);                                        \\
        rows[0] = pool(rows + (b.x ^ b.y ^ b.z ^ b.w), chosen);         \\
    }

LOOKUP(sound, SOUND)
LOOKUP(scalar_ldg, SCALAR_LDG)
LOOKUP(scalar_plain, SCALAR_PLAIN)

__global__ void __maxnreg__(32) spilling(volatile float *x) {
    float kept[64];
#pragma unroll
    for (int i = 0; i < 64; i++)
        kept[i] = x[i];
#pragma unroll
    for (int i = 0; i < 64; i++)
        x[i] = kept[63 - i];
}

__global__ void indexed(float *x, const int *places) {
    float counts[64] = {};
    for (int i = 1; i < places[0]; i++)
        counts[places[i]] += x[i];
    x[0] = counts[places[0]];
}
"""


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    source, built = folder / "planted.cu", folder / "planted.o"
    source.write_text(PLANTED)
    cache = (BUILD / "CMakeCache.txt").read_text()
    nvcc = Path(re.search(r"^CUDAToolkit_NVCC_EXECUTABLE:\w+=(.*)", cache, re.M)[1])
    subprocess.run([nvcc, "-c", "-lineinfo", "-arch=sm_80", source, "-o", built], check=True)
    return source, kernels_in(built, folder)


@pytest.mark.parametrize(("name", "spills"), [("sound", 0), ("spilling", 1), ("indexed", 1)])
def test_a_planted_spill_is_found(planted, name, spills):
    [kernel] = named(planted[1], name)
    assert len(uses_of_local_memory(kernel)) == 2 * spills


@pytest.mark.parametrize(
    ("name", "complaint"),
    [
        ("sound", None),
        ("scalar_ldg", "LDG.E.CONSTANT at .* is narrow"),
        ("scalar_plain", "pool reads no row"),
    ],
)
def test_a_planted_scalar_load_is_found(planted, name, complaint):
    source, kernels = planted
    faults = faults_in_row_loads(*named(kernels, name), source)
    assert re.search(complaint, faults[0]) if complaint else faults == []
