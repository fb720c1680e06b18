"""`cmake --install` of a fresh clone runs the main job, once its source is gone."""

import os
import shutil

import pytest

from support.installed import Installed, assert_has_its_files, output, run_main_job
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
    assert_has_its_files(prefix)
    assert (prefix / "lib/systemd/system/clickd.service").is_file()
