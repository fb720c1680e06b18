"""ops/bench/gpu-host.sh must count what the plug-in really asks of CUDA."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from speed import workload
from speed.driver import Driver, cache_for
from speed.gpu_host import RECORDER
from speed.workshop import Workshop

from support.program import BUILD, ROOT

ROWS = 2_600

pytestmark = [
    pytest.mark.bulky,
    pytest.mark.skipif(not (BUILD / RECORDER).exists(), reason="needs the CUDA plug-in"),
]


def test_a_request_is_one_graph_between_two_copies(tmp_path):
    command = [sys.executable, "-m", "speed.gpu_host", "--json", f"--rows={ROWS}", "--rounds=1"]
    environment = os.environ | {"CLICKD_BUILD": str(BUILD), "PYTHONPATH": str(ROOT / "ops/bench")}
    figures = json.loads(subprocess.check_output([*command, "--work", tmp_path], env=environment))
    assert figures["cached_share"] == 1
    once = ["request_uploads", "request_graph_launches", "request_downloads", "request_waits"]
    assert [figures[name] for name in once] == [1, 1, 1, 1]
    assert figures["request_allocations"] == 0
    assert figures["request_downloaded_bytes"] >= 4 * workload.CANDIDATES.rows
    assert figures["request_cuda_calls"] == len(once)
    assert 3 < figures["request_launches"] <= 8
    assert figures["request_launches"] < figures["step_launches"] < figures["step_cuda_calls"]
    assert figures["request_host_share"] > 0 and figures["step_host_share"] > 0
    assert (figures["two_lanes_over_one"] is None) == (len(os.sched_getaffinity(0)) < 2)
    assert "not included" in figures["note"]


def test_each_hidden_layer_is_one_more_launch(tmp_path, monkeypatch):
    monkeypatch.setenv("CLICKD_CUDA_PLUGIN", str(BUILD / RECORDER))
    workshop, launches = Workshop(BUILD, tmp_path, ROWS, rounds=1, cores=[]), []
    for layers in (1, 3):
        model = workload.Model(f"deep{layers}", "", {"type": "deepfm", "hidden": [16] * layers})
        made = workshop.checkpoint(model)
        file = workshop.traffic(made, workload.CANDIDATES, 6)[1]
        with Driver(workshop.driver, made.path, cache_for(ROWS), "runtime.device=cuda") as driver:
            driver.ask("score", file, 0, 1)
            timing, scores = driver.with_scores("score", file, 1, 5)
        assert np.all(scores == 0.5)
        launches.append(timing.recorded["launches"] / 5)
    assert launches[1] - launches[0] == 2
