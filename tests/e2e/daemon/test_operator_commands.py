"""save, rollback, pause and resume, and what a load does to learning."""

import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support import wire
from support.traffic import BATCH, continuous, make_rows, offline_scores, train

ROWS = make_rows(4 * BATCH)


def test_a_save_under_learning_is_of_one_step(daemon_on_each_device, checkpoint):
    daemon, rows = daemon_on_each_device, make_rows(48 * BATCH)
    saves = []
    for start in range(0, len(rows), 16 * BATCH):
        daemon.send(rows[start : start + 16 * BATCH])
        daemon.wait_for_status(lambda s, past=start: s["examples_learned"] > past, "a step")
        saves.append(daemon.admin("Save", path=str(daemon.clickd.folder / f"save-{start}")))
    daemon.wait_for(backlog=0)
    saves.append(daemon.command("save", "last"))
    for save in saves:
        expected = train(daemon.clickd, rows[: (save["step"] - 20) * BATCH], "--from", checkpoint)
        assert daemon.clickd.json("inspect", save["path"])["digest"] == expected["digest"]
        assert (save["digest"], save["rows"]) == (expected["digest"], expected["rows"])


def test_a_save_overwrites_nothing_but_a_checkpoint(daemon):
    assert "choose another folder" in daemon.command_error("save", daemon.state)
    assert "must be absolute" in wire.refusal(daemon.admin, "Save", path="here")[1]
    daemon.restart()
    assert daemon.learn(ROWS)["step"] == 24


def test_a_load_serves_no_row_of_the_old_version(serve, daemon_on_each_device, other_checkpoint):
    daemon = daemon_on_each_device
    daemon.learn(ROWS)
    daemon.predict(ROWS)
    daemon.command("load", other_checkpoint)
    fresh = serve(daemon.clickd, "--from", other_checkpoint, state="fresh")
    assert list(daemon.scores(ROWS)) == list(fresh.scores(ROWS))


def test_a_load_learns_from_now_on_and_says_what_it_leaves(daemon, other_checkpoint):
    daemon.learn(ROWS[:16])
    daemon.command("save", "earlier")
    daemon.send(ROWS[16:37])
    daemon.wait_for(examples_learned=32)
    report = daemon.command("load", "earlier")
    assert (report["examples_left_behind"], report["examples_dropped"]) == (21, 5)
    assert daemon.command("load", other_checkpoint)["examples_left_behind"] == 37
    status = daemon.learn(ROWS)
    assert (status["examples_learned"], status["examples_dropped"]) == (96, 5)
    assert daemon.digest() == train(daemon.clickd, ROWS, "--from", other_checkpoint)["digest"]


def test_loads_under_feedback_account_for_every_example(daemon, other_checkpoint):
    with continuous(lambda: daemon.send(ROWS[:5]), threads=2) as clients:
        for _ in range(5):
            daemon.command("load", other_checkpoint, "--force")
    status = daemon.wait_for_status(lambda status: status["backlog"] < BATCH, "the learner")
    counted = status["examples_learned"] + status["examples_dropped"] + status["backlog"]
    assert counted == status["examples_accepted"] == 5 * len(clients.replies)


def test_a_load_can_change_settings_but_not_shapes(daemon, other_checkpoint):
    for setting, cause in [
        ("model.dim=8", "model.dim differs"),
        ("train.batch_size=0", "batch_size"),
        ("train.batch_sise=8", "batch_size"),
        ("runtime.threads=1", "belongs to the daemon's process"),
    ]:
        assert cause in daemon.command_error("load", other_checkpoint, "--set", setting, status=2)
    changes = ("--set=train.batch_size=8", "--set=train.optimizer.lr=0.1")
    daemon.command("load", other_checkpoint, *changes)
    daemon.restart()
    assert daemon.learn(ROWS)["step"] == 38
    expected = train(daemon.clickd, ROWS, "--from", other_checkpoint, *changes)
    assert daemon.digest() == expected["digest"]


def test_a_rollback_restores_what_was_learned_and_pauses(
    daemon_on_each_device, checkpoint, other_checkpoint
):
    daemon = daemon_on_each_device
    daemon.learn(ROWS[:32])
    before = daemon.predict(ROWS)
    loaded = daemon.command("load", other_checkpoint)["version"]
    daemon.learn(make_rows(BATCH, seed=2))
    daemon.crash_and_restart()
    version = daemon.command("rollback")["version"]
    assert version not in (before.version, loaded)
    daemon.send(ROWS[32:])
    daemon.crash_and_restart()
    after = daemon.predict(ROWS)
    assert (after.scores, after.step, after.version) == (before.scores, 22, version)
    assert daemon.status()["learning"] == "paused"
    daemon.command("resume")
    daemon.wait_for(backlog=0)
    assert daemon.digest() == train(daemon.clickd, ROWS, "--from", checkpoint)["digest"]


def test_a_rollback_needs_a_load_and_a_second_one_undoes_it(daemon, other_checkpoint):
    assert "no previous version" in daemon.command_error("rollback")
    daemon.command("load", other_checkpoint)
    daemon.command_error("load", "absent")
    assert [daemon.command("rollback")["step"] for _ in range(2)] == [20, 30]
    expected = offline_scores(daemon.clickd, other_checkpoint, ROWS)
    assert list(daemon.scores(ROWS)) == list(expected)


def test_feedback_waits_out_a_pause(daemon, checkpoint):
    assert daemon.command("pause") == {"learning": "paused"}
    daemon.send(ROWS)
    daemon.restart()
    status = daemon.command("status")
    assert (status["learning"], status["step"], status["backlog"]) == ("paused", 20, 64)
    assert daemon.command("resume") == {"learning": "running"}
    daemon.crash_and_restart()
    daemon.wait_for(backlog=0, learning="running")
    assert daemon.digest() == train(daemon.clickd, ROWS, "--from", checkpoint)["digest"]


def test_a_pause_does_not_wait_for_the_backlog(serve, clickd, checkpoint):
    daemon = serve(clickd, "--from", checkpoint, "--set=train.batch_size=1")
    many = wire.Feedback(rows=50_000, context=wire.columns(ROWS[:1]), labels=[1, 0] * 25_000)
    for _ in range(10):
        daemon.call("SendFeedback", many)
    daemon.admin("Pause")
    paused = daemon.status()
    assert paused["backlog"] > 0
    assert daemon.command("save", "paused")["step"] == paused["step"]


def footprint(daemon):
    process = Path("/proc", str(daemon.process.pid))
    status = (process / "status").read_text()
    return {
        "descriptors": len(os.listdir(process / "fd")),
        "files": len(os.listdir(daemon.state)),
        "disk": sum(file.stat().st_size for file in daemon.state.iterdir()),
        "memory": int(re.search(r"VmRSS:\s*(\d+)", status)[1]) << 10,
    }


@pytest.mark.bulky
def test_many_loads_leave_descriptors_memory_and_disk_level(
    serve, clickd_on_each_device, checkpoint, other_checkpoint
):
    clickd = clickd_on_each_device
    clickd.environment["ASAN_OPTIONS"] += ":quarantine_size_mb=0"  # or freed memory would count
    daemon = serve(clickd, "--from", checkpoint, "--set=runtime.cache_size=2MiB")
    train(clickd, ROWS, "--from", checkpoint, out="damaged")
    last = max((clickd.folder / "damaged").glob("*.safetensors"))
    last.write_bytes(last.read_bytes()[:-4] + b"\1\2\3\4")

    def load_many(count):
        for _ in range(count):
            assert last.name in wire.refusal(daemon.admin, "Load", path=str(last.parent))[1]
        for _ in range(count):
            daemon.admin("Load", path=str(other_checkpoint))
            assert daemon.predict(ROWS).step == 30
        return footprint(daemon)

    before, after = load_many(10), load_many(100)
    slack = {"descriptors": 4, "files": 0, "disk": 1 << 16, "memory": 8 << 20}
    assert all(after[key] - before[key] <= slack[key] for key in slack), (before, after)


def test_a_pause_does_not_wait_behind_a_load_and_outlasts_it(daemon, other_checkpoint):
    slow = shutil.copytree(other_checkpoint, daemon.clickd.folder / "slow")
    manifest = (slow / "manifest.json").read_bytes()
    (slow / "manifest.json").unlink()
    os.mkfifo(slow / "manifest.json")
    with ThreadPoolExecutor(1) as pool:
        load = pool.submit(daemon.admin, "Load", path=str(slow))
        with open(slow / "manifest.json", "wb") as held_open:
            assert daemon.command("pause") == {"learning": "paused"}
            held_open.write(manifest)
    assert (load.result()["step"], daemon.status()["learning"]) == (30, "paused")


def test_offline_training_takes_a_checkpoint_off_its_journal(daemon):
    daemon.learn(ROWS)
    daemon.command("save", "online")
    assert daemon.clickd.json("inspect", "online")["position"]["examples"] == len(ROWS)
    train(daemon.clickd, ROWS, "--from", "online", out="nightly")
    assert daemon.clickd.json("inspect", "nightly")["position"] is None
