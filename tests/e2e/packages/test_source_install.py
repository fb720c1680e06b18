"""`cmake --install` of a fresh clone runs the main job, once its source is gone."""

import os
import shutil

import pytest

from support.installed import Installed, output, run_main_job
from support.program import ROOT


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
@pytest.mark.timeout(900)
def test_a_clone_builds_installs_and_runs_without_its_source(tmp_path, serve):
    source, prefix = tmp_path / "the source", tmp_path / "the prefix"
    output("git", "clone", "--depth=1", ROOT.as_uri(), source)
    # Unoptimised and without CUDA, since the other tests pack a full build.
    output("cmake", "-B", "build", "-DCMAKE_BUILD_TYPE=None", "-DCLICKD_CUDA=OFF", cwd=source)
    output("cmake", "--build", "build", "--parallel", os.cpu_count(), cwd=source)
    output("cmake", "--install", "build", "--prefix", prefix, cwd=source)
    shutil.rmtree(source)

    run_main_job(Installed(tmp_path, prefix / "bin" / "clickd"), serve)
    for name in [
        "lib/systemd/system/clickd.service",
        "share/bash-completion/completions/clickd",
        "share/clickd/examples/criteo.yaml",
        "share/clickd/monitoring/dashboard.json",
        "share/clickd/protos/clickd/v1/predictor.proto",
        "share/doc/clickd/docs/deployment.md",
        "share/man/man1/clickd.1",
    ]:
        assert (prefix / name).stat().st_size > 0
