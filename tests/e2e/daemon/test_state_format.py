"""A state folder that an earlier build wrote. tests/fixtures/state-1-make.py tells its history."""

import json
import tarfile

import pytest

from support.daemon import ANY_PORTS
from support.program import ROOT

FIXTURES = ROOT / "tests" / "fixtures"
KNOWN = json.loads((FIXTURES / "state-1.json").read_text())
TOLERANCE = 1e-5  # instruction sets and GPUs differ in the last bits


def unpack(folder):
    (folder / "state").mkdir()
    with tarfile.open(FIXTURES / "state-1.tar.xz") as archive:
        for entry in archive:
            (folder / entry.name).write_bytes(archive.extractfile(entry).read())


def test_a_state_of_format_1_resumes_to_its_known_scores(serve, clickd_on_each_device, tmp_path):
    unpack(tmp_path)
    daemon = serve(clickd_on_each_device)
    status = daemon.status()
    assert (status["learning"], status["step"], status["backlog"]) == ("paused", 2, 53)
    assert daemon.send([{"label": 1, "item": 1}], batch_id=b"first").duplicates == 1
    daemon.command("resume")
    assert daemon.wait_for(backlog=0)["step"] == 8
    assert daemon.scores(KNOWN["rows"]) == pytest.approx(KNOWN["scores"], abs=TOLERANCE)
    daemon.command("rollback")
    assert daemon.scores(KNOWN["rows"]) == pytest.approx(KNOWN["previous_scores"], abs=TOLERANCE)


def test_a_state_of_a_later_format_is_refused(clickd, tmp_path):
    unpack(tmp_path)
    file = tmp_path / "state" / "state.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format": 1000}))
    message = clickd.error("serve", "--state", "state", *ANY_PORTS, timeout=120)
    assert "state.json" in message
    assert "1000" in message
