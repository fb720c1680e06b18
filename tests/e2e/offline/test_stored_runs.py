"""Runs that were left on disk: by an earlier build, or with a manifest that cannot be read."""

import json
import shutil

import pytest
from made_up import folder_content
from runs import TRAIN, sets

from support.program import ROOT

FIXTURES = ROOT / "tests" / "fixtures"
KNOWN = json.loads((FIXTURES / "stopped-run.json").read_text())
FLAGS = ["--out=model", "--resume", "--valid=valid.csv"]
RESUME = [*TRAIN, *FLAGS, *sets(patience=10**5, epochs=KNOWN["epochs"])]


@pytest.fixture
def model(tmp_path):
    shutil.unpack_archive(FIXTURES / "stopped-run.tar.xz", tmp_path)
    return tmp_path / "model"


def test_a_stopped_run_with_its_best_epoch_inside_still_resumes(clickd, model):
    assert clickd.json("inspect", model / "best")["digest"] == KNOWN["digest"]
    report = clickd.json(*RESUME)
    assert report["valid"] == pytest.approx(KNOWN["valid"], rel=1e-5)
    assert report | {"valid": None} == KNOWN | {"valid": None}


@pytest.mark.parametrize("content", ["", "{}", '{"format": 1000}'])
def test_a_run_whose_manifest_cannot_be_read_is_not_started_over(clickd, model, content):
    (model / "manifest.json").write_text(content)
    before = folder_content(model)
    assert "model/manifest.json" in clickd.error(*RESUME)
    assert folder_content(model) == before
