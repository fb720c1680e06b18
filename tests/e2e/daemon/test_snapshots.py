"""Periodic snapshots, and their retention."""

import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

from test_state_format import unpack

from support.program import wait_until
from support.traffic import BATCH, make_rows, train

ROWS = make_rows(8 * BATCH)
OFTEN = "--set=rollout.snapshot_every=10ms"
SHARED = "--set=rollout.snapshot_folder=shots"


def keep(count):
    return f"--set=rollout.snapshots_kept={count}"


def snapshot_of(daemon, step):
    """Waits for it, and returns its path."""
    status = daemon.wait_for_status(lambda s: (s["snapshot"] or {}).get("step") == step, step)
    return Path(status["snapshot"]["path"])


def step_and_snapshot(daemon):
    return snapshot_of(daemon, daemon.learn(ROWS[:BATCH])["step"])


def wait_for_entries(folder, paths):
    wait_until(lambda: set(folder.iterdir()) == set(paths), f"only {paths}")


def after_many_periods(daemon):
    """A daemon that took a snapshot in each period would never get here."""
    age = daemon.status()["snapshot"]["age_seconds"]
    return daemon.wait_for_status(lambda s: s["snapshot"]["age_seconds"] > age + 0.2, "quiet")


def test_there_are_none_unless_asked_for(daemon):
    assert daemon.learn(ROWS)["snapshot"] is None
    assert not (daemon.state / "snapshots").exists()
    assert "clickd_snapshot_step" not in daemon.http("/metrics")[1]


def test_the_newest_are_kept_as_checkpoints_whose_names_sort_by_time(serve, clickd, checkpoint):
    daemon = serve(clickd, "--from", checkpoint, OFTEN, keep(3))
    taken = [snapshot_of(daemon, 20), *(step_and_snapshot(daemon) for _ in range(4))]
    wait_for_entries(daemon.state / "snapshots", taken[-3:])
    assert sorted(taken) == taken
    for batches, path in list(enumerate(taken))[-3:]:
        expected = train(clickd, batches * ROWS[:BATCH], "--from", checkpoint)
        assert clickd.json("inspect", path)["digest"] == expected["digest"]
        assert f"-step{20 + batches}-" in path.name
    status = daemon.status()
    time = status["snapshot"]["time"]
    assert taken[-1].name.startswith("snapshot-" + re.sub("[-:]", "", time))
    written = (taken[-1] / "manifest.json").stat().st_mtime
    assert abs(datetime.fromisoformat(time).timestamp() - written) < 600
    assert (status["snapshots_taken"], status["snapshot_failures"]) == (5, 0)
    assert daemon.metric(f'clickd_snapshot_info{{path="{taken[-1]}"}}') == 1
    assert daemon.metric("clickd_snapshot_step") == 24
    assert daemon.metric("clickd_snapshot_age_seconds") >= status["snapshot"]["age_seconds"]
    assert daemon.metric("clickd_snapshots_taken_total") == 5


def test_none_is_taken_while_nothing_changes_even_across_restarts(serve, clickd, checkpoint):
    daemon = serve(clickd, "--from", checkpoint, OFTEN)
    taken = [snapshot_of(daemon, 20), step_and_snapshot(daemon)]
    daemon.admin("Pause")
    daemon.send(ROWS)
    assert after_many_periods(daemon)["snapshots_taken"] == 2
    for restart in (daemon.crash_and_restart, daemon.restart):
        restart()
        assert snapshot_of(daemon, 21) == taken[-1]
        assert after_many_periods(daemon)["snapshots_taken"] == 0
    assert sorted((daemon.state / "snapshots").iterdir()) == taken


def test_other_weights_at_the_same_step_are_a_change(serve, clickd, checkpoint, config):
    daemon = serve(clickd, "--from", checkpoint, OFTEN)
    snapshot_of(daemon, 20)
    twin = train(clickd, make_rows(320, seed=101), "-c", config, "--set=train.seed=2")
    daemon.command("load", "trained")
    newest = daemon.wait_for(snapshots_taken=2)["snapshot"]
    assert (newest["step"], twin["rows"]) == (20, clickd.json("inspect", checkpoint)["rows"])
    assert clickd.json("inspect", newest["path"])["digest"] == twin["digest"]


def test_the_period_runs_from_the_newest_snapshot_and_not_from_the_start(serve, clickd, checkpoint):
    """The old name fits the fixture's journal, and every release must know it."""
    unpack(clickd.folder, 2)
    daemon = serve(clickd, "--set=rollout.snapshot_every=1d", keep(2))
    first = snapshot_of(daemon, 2)
    daemon.stop()
    old = first.rename(first.with_name("snapshot-20200301T143005.250Z-step2-v2-9cd474c8"))
    daemon.start()
    assert snapshot_of(daemon, 2) == old
    daemon.admin("Resume")
    newer = Path(daemon.wait_for(snapshots_taken=1)["snapshot"]["path"])
    daemon.wait_for(backlog=0)
    daemon.learn(16 * [{"label": 1, "item": 1}])
    daemon.restart()
    daemon.wait_for_status(lambda status: status["snapshot"], "a look at the folder")
    assert after_many_periods(daemon)["snapshots_taken"] == 0
    assert sorted(old.parent.iterdir()) == [old, newer]


def test_retention_removes_nothing_but_its_own(serve, clickd, checkpoint):
    folder = clickd.folder / "shots"
    neighbour = serve(clickd, "--from", checkpoint, OFTEN, SHARED, keep(1), state="neighbour")
    daemon = serve(clickd, "--from", checkpoint, OFTEN, SHARED, keep(1))
    first = snapshot_of(daemon, 20)
    older_name = re.sub(r"-\d{4}", "-1999", first.name, count=1)
    others = [snapshot_of(neighbour, 20), folder / "notes", folder / "saved"]
    others += [shutil.copytree(first, folder / name) for name in (older_name, f"{first.name}.bak")]
    others.append(shutil.copytree(first, folder / "saved.partial-0123abcd"))
    (folder / "notes").write_text("mine")
    daemon.command("save", folder / "saved")

    annotated = step_and_snapshot(daemon)
    (annotated / "KEEP").touch()
    replaced = step_and_snapshot(daemon)
    for file in checkpoint.iterdir():
        shutil.copy(file, replaced)
    step_and_snapshot(daemon)
    wait_for_entries(folder, [*others, annotated, replaced, step_and_snapshot(daemon)])
    assert daemon.status()["snapshot_failures"] == 0


def test_a_crash_at_any_point_leaves_whole_snapshots_and_no_leftovers(serve, clickd, checkpoint):
    daemon = serve(clickd, "--from", checkpoint, "--set=rollout.snapshot_every=1ms", keep(2))
    folder = snapshot_of(daemon, 20).parent
    [scratch] = set(re.findall(r"/(\.snapshot-\w+)", daemon.log))
    for _ in range(4):
        daemon.send(ROWS)
        daemon.kill()
        for path in folder.glob("snapshot-*"):
            clickd.run("inspect", path)
        for name in (scratch, f"{scratch}.partial-0123abcd"):
            shutil.copytree(checkpoint, folder / name, dirs_exist_ok=True)
        daemon.start()
    snapshot_of(daemon, daemon.wait_for(backlog=0)["step"])
    wait_for_entries(folder, [step_and_snapshot(daemon), step_and_snapshot(daemon)])


def test_a_snapshot_stays_while_it_is_loaded(serve, clickd, checkpoint):
    """The load goes by links to its files, and waits for the test at the manifest."""
    daemon = serve(clickd, "--from", checkpoint, OFTEN, keep(1))
    oldest, slow = snapshot_of(daemon, 20), clickd.folder / "slow"
    slow.mkdir()
    for file in oldest.glob("*.safetensors"):
        (slow / file.name).symlink_to(file)
    os.mkfifo(slow / "manifest.json")
    with ThreadPoolExecutor(1) as pool:
        load = pool.submit(daemon.admin, "Load", path=str(slow))
        with open(slow / "manifest.json", "wb") as held_open:
            daemon.learn(ROWS)
            after_many_periods(daemon)
            assert daemon.http("/readyz")[0] == 200
            held_open.write((oldest / "manifest.json").read_bytes())
    assert load.result()["step"] == 20
    wait_until(lambda: not oldest.exists(), "retention")


def test_a_folder_that_cannot_be_written_is_a_problem_until_it_can(serve, clickd, checkpoint):
    (clickd.folder / "shots").touch()
    daemon = serve(clickd, "--from", checkpoint, OFTEN, SHARED)
    daemon.wait_for_status(lambda status: status["snapshot_failures"] > 1, "a retry")
    [problem] = daemon.status()["problems"]
    assert re.match("taking snapshots fails: .*shots", problem)
    assert daemon.metric("clickd_snapshot_failures_total") > 1
    assert daemon.learn(ROWS)["step"] == daemon.predict(ROWS).step == 28
    (clickd.folder / "shots").unlink()
    snapshot_of(daemon, 28)
    daemon.wait_for(problems=[])


def test_a_full_disk_costs_no_snapshot_and_is_not_filled_further(
    small_disk, serve, clickd, checkpoint
):
    folder = f"--set=rollout.snapshot_folder={small_disk}/shots"
    daemon = serve(clickd, "--from", checkpoint, OFTEN, folder, keep(1))
    first, disk = snapshot_of(daemon, 20), os.statvfs(small_disk)
    (small_disk / "filler").write_bytes(bytes((disk.f_bavail - 2) * disk.f_frsize))
    daemon.learn(ROWS)
    [problem] = daemon.wait_for_status(lambda status: status["problems"], "a failure")["problems"]
    assert "a snapshot needs 1 MiB free: No space left" in problem
    assert list(first.parent.iterdir()) == [first]
    (small_disk / "filler").unlink()
    wait_for_entries(first.parent, [snapshot_of(daemon, 28)])
