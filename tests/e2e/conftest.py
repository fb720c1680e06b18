import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support.program import CUDA_PLUGIN, ROOT, Clickd  # noqa: E402


def pytest_itemcollected(item):
    trains_on_real_logs = "real_data" in item.fixturenames and "formats" not in item.path.name
    if trains_on_real_logs or item.path.parent.name == "ecosystem":
        item.add_marker("bulky")


@pytest.fixture
def clickd(tmp_path):
    """The program on the CPU, for behaviour that no device takes part in."""
    return Clickd(tmp_path)


@pytest.fixture(params=["cpu", "cuda"])
def clickd_on_each_device(request, tmp_path):
    if request.param == "cuda" and not CUDA_PLUGIN.exists():
        pytest.skip("the CUDA emulator is not built; it needs the CUDA toolkit's headers")
    return Clickd(tmp_path, request.param)


@pytest.fixture(scope="session")
def real_data():
    """Samples of the Criteo and Avazu logs, whose terms keep them out of this repository."""
    folder = Path(os.environ.get("CLICKD_DATA", ROOT.parent / "shared" / "data")).resolve()
    if not (folder / "criteo").is_dir():
        pytest.skip("needs the real click logs; set CLICKD_DATA (see docs/testing.md)")
    return folder
