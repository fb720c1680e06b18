import sys
import types

import pytest

from support.daemon_fixtures import *  # noqa: F403

torch = pytest.importorskip("torch", reason="needs tests/pytorch-requirements.txt")
torch.set_num_threads(1)

# On import, DeepCTR-Torch has this module ask PyPI for the latest version. It holds nothing else.
sys.modules["deepctr_torch.utils"] = types.SimpleNamespace(check_version=lambda version: None)


@pytest.fixture(autouse=True)
def same_draws():
    torch.manual_seed(1)
