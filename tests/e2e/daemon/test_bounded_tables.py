"""Admission and expiry in a running daemon."""

import json
import time
from pathlib import Path

import pytest

from support import wire
from support.checkpoint import read_manifest
from support.program import ROOT, wait_until
from support.traffic import BATCH, is_accepted, make_rows, train

MIB = 1 << 20
FIXTURE = ROOT / "tests" / "fixtures" / "checkpoint-3" / "model"
ADMISSION = "--set=train.admit_after=3"
NEW_IDS = 8192  # in each second
SECONDS = 10  # in each half of the stream; the store needs about that many to near its final size
ENDLESS = """\
features: [{name: user, type: id}]
model: {dim: 16, hidden: []}
train: {batch_size: 256}
feedback: {journal_size: 1MiB}
"""


def wait_for_next_second():
    began = int(time.time())
    wait_until(lambda: int(time.time()) != began, "the next second")


def stream_new_ids(daemons, first_second):
    """No second of a model's clock gets two messages, however slow the machine is."""
    for second in range(first_second, first_second + SECONDS):
        rows = [{"label": int(n % 4 == 0), "user": f"{second}-{n:030}"} for n in range(NEW_IDS)]
        message = wire.feedback(rows)
        wait_for_next_second()
        for daemon in daemons:
            wait_until(lambda d=daemon, m=message: is_accepted(d, m), "room in the journal")
        for daemon in daemons:
            daemon.wait_for(examples_learned=(second + 1) * NEW_IDS)
    return [sizes(daemon) for daemon in daemons]


def sizes(daemon):
    lines = Path(f"/proc/{daemon.process.pid}/status").read_text().splitlines()
    anonymous = next(line for line in lines if line.startswith("RssAnon:"))
    return {
        "rows": daemon.status()["rows"],
        "memory": int(anonymous.split()[1]) * 1024,
        "disk": sum(path.stat().st_size for path in daemon.state.rglob("*") if path.is_file()),
    }


@pytest.mark.bulky
def test_with_expiry_rows_memory_and_disk_level_off_under_endless_new_ids(serve, clickd, tmp_path):
    (tmp_path / "endless.yaml").write_text(ENDLESS)
    # AddressSanitizer otherwise holds on to what is freed.
    clickd.environment["ASAN_OPTIONS"] += ":quarantine_size_mb=0"
    words = ["--cold-start", "-c", "endless.yaml", "--set=runtime.cache_size=1MiB"]
    words += ["--set=feedback.commit_every=200ms", "--set=runtime.threads=1"]
    daemons = [
        serve(clickd, *words, "--set=train.expire_after=1s", state="expiring"),
        serve(clickd, *words, state="growing"),
    ]
    expiring_half, growing_half = stream_new_ids(daemons, 0)
    expiring, growing = stream_new_ids(daemons, SECONDS)
    assert growing["rows"] == 2 * growing_half["rows"] == 2 * SECONDS * NEW_IDS
    assert growing["disk"] - growing_half["disk"] > 8 * MIB
    assert 2 * NEW_IDS <= expiring["rows"] <= 2.5 * NEW_IDS
    assert expiring["disk"] - expiring_half["disk"] < 4 * MIB
    assert expiring["memory"] - expiring_half["memory"] < 3 * MIB


def test_expiry_takes_the_same_steps_again_after_a_crash(serve, clickd, checkpoint):
    daemon = serve(clickd, "--from", checkpoint, ADMISSION, "--set=train.expire_after=1s")
    old_rows, probe = daemon.status()["rows"], make_rows(300, seed=101)
    for seed in range(3):
        wait_for_next_second()
        before = daemon.learn(make_rows(8 * BATCH, seed))
    assert before["rows"] < old_rows / 2
    assert before["committed_step"] == 20
    reply = daemon.predict(probe)
    daemon.crash_and_restart()
    assert daemon.wait_for(backlog=0)["rows"] == before["rows"]
    assert daemon.predict(probe) == reply


def test_admission_online_and_through_crashes_equals_offline(serve, clickd_on_each_device, config):
    clickd, rows = clickd_on_each_device, make_rows(40 * BATCH)
    daemon = serve(clickd, "--cold-start", "-c", config, ADMISSION)
    daemon.learn(rows[: 10 * BATCH])
    daemon.restart()
    daemon.learn(rows[10 * BATCH : 20 * BATCH])
    daemon.crash_and_restart()
    status = daemon.learn(rows[20 * BATCH :])
    expected = train(clickd, rows, "-c", config, ADMISSION)
    assert (daemon.digest(), status["rows"]) == (expected["digest"], expected["rows"])
    users = [row["user"] for row in rows]
    unknown = daemon.predict([{"user": user} for user in users]).unknown_ids
    assert unknown == sum(users.count(user) < 3 for user in set(users)) < len(set(users))
    described = daemon.call("Describe", wire.MESSAGES["clickd.v1.DescribeRequest"]())
    assert json.loads(described.settings_json)["train"]["admit_after"] == 3


def test_a_checkpoint_of_format_3_is_served_and_saved_whole(serve, clickd, tmp_path):
    serve(clickd, "--from", FIXTURE).digest()
    saved, known = read_manifest(tmp_path / "saved"), read_manifest(FIXTURE)
    for key in ("digest", "ids_waiting", "expiry"):
        assert saved[key] == known[key]
    gains_leads = {"dense.safetensors": None}
    assert saved["files"] | gains_leads == known["files"] | gains_leads
