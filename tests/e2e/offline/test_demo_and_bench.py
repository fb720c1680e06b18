"""The two commands that bring their own traffic."""

import signal
import subprocess
from pathlib import Path

import pytest

from support.program import sanitized


@pytest.fixture
def scratch(clickd, tmp_path):
    clickd.environment["TMPDIR"] = str(tmp_path)
    return tmp_path


def processes_naming(folder):
    def names_it(path):
        try:
            return bytes(folder) in path.read_bytes()
        except OSError:  # it has ended
            return False

    return [path.parent.name for path in Path("/proc").glob("[0-9]*/cmdline") if names_it(path)]


def test_the_demo_learns_recovers_and_loads_without_a_failed_request(clickd, scratch):
    clickd.environment["CLICKD_PREDICT_TOKEN"] = "of-another-daemon"
    report = clickd.json("demo")
    cold, shifted = report["auc_from_cold_start"], report["auc_after_shift"]
    assert cold[0] + 0.1 < cold[-1]
    assert shifted[0] + 0.05 < cold[-1]
    assert min(cold[-1], shifted[-1], *report["auc_after_load"]) > 0.72
    assert report["requests"] > 500
    assert report["failed_requests"] == 0
    assert (list(scratch.iterdir()), processes_naming(scratch)) == ([], [])


def test_an_interrupted_demo_leaves_nothing_behind(clickd, scratch):
    line = clickd.command_line("demo", "--json")
    options = {"cwd": scratch, "env": clickd.environment, "text": True}
    with subprocess.Popen(line, stderr=subprocess.PIPE, **options) as demo:
        assert any("is serving" in line for line in demo.stderr)
        assert processes_naming(scratch)
        demo.send_signal(signal.SIGINT)
        assert "interrupted" in demo.stderr.read()
    assert demo.returncode == 1
    assert (list(scratch.iterdir()), processes_naming(scratch)) == ([], [])


def test_bench_reports_its_figures(clickd):
    if sanitized():
        pytest.skip("bench takes minutes under a sanitizer")
    figures = clickd.json("bench")["cpu"]
    for work in ("score_1", "score_128", "train_256"):
        assert figures[f"{work}_rows_per_second"] > 0
    flop_per_row = 2 * ((26 * 16 + 13) * 400 + 2 * 400 * 400 + 400)
    gflops = figures["score_128_rows_per_second"] * flop_per_row / 1e9
    assert figures["score_128_gflops"] == pytest.approx(gflops, rel=1e-3)
    assert figures["share_of_peak"] == pytest.approx(gflops / figures["peak_gflops"], rel=1e-3)
