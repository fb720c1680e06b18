"""`rollout.watch`: checkpoints that the daemon loads by itself. Each is known by its step."""

import json
import os
import shutil

import pytest
from test_full_disk import fill

from support.daemon import ANY_PORTS
from support.program import ROOT, Clickd
from support.released import write_checked
from support.traffic import BATCH, continuous, make_rows, offline_scores, train

ROWS = make_rows(BATCH)
FIXTURES = ROOT / "tests" / "fixtures"
OFTEN = ("--set=rollout.watch_every=10ms", "--set=rollout.watch_patience=30ms")
PATIENT = "--set=rollout.watch_patience=1h"


@pytest.fixture(scope="session")
def models(tmp_path_factory, config):
    """By step. A later step has the newer manifest."""
    clickd = Clickd(tmp_path_factory.mktemp("models"))
    for step in (1, 2, 3):
        train(clickd, make_rows(step * BATCH), "-c", config, out=step)
        os.utime(clickd.folder / str(step) / "manifest.json", (step, step))
    return {step: clickd.folder / str(step) for step in (1, 2, 3)}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "models").mkdir()
    return tmp_path / "models"


@pytest.fixture
def watch(serve, clickd, checkpoint):
    def start(path, *words, **options):
        settings = (f"--set=rollout.watch={path}", *OFTEN, *words)
        return serve(clickd, "--from", checkpoint, *settings, **options)

    return start


def put(source, target):
    """At once, and with its times."""
    return shutil.copytree(source, target.with_name(".draft")).rename(target)


def point(link, target):
    link.with_name(".link").symlink_to(target)
    link.with_name(".link").rename(link)


def damage(checkpoint):
    file = checkpoint / "dense.safetensors"
    file.write_bytes(file.read_bytes()[:-4] + b"\1\2\3\4")
    return checkpoint


def after_some_looks(daemon, folder):
    """The status once a broken checkpoint has come, been refused, and gone."""
    before, probe = daemon.status()["watch_refusals"], folder / ".probe"
    probe.mkdir()
    (probe / "manifest.json").touch()
    probe = probe.rename(folder / "probe")
    daemon.wait_for(watch_refusals=before + 1)
    shutil.rmtree(probe.rename(folder / ".probe"))
    status = daemon.wait_for_status(lambda s: "models/probe" not in str(s["problems"]), "a look")
    assert status["watch_refusals"] == before + 1
    return status


def assert_stays(daemon, folder, **figures):
    status = after_some_looks(daemon, folder)
    assert {key: status[key] for key in figures} == figures, daemon.log


def test_new_checkpoints_take_over_under_traffic(watch, folder, models, config):
    put(models[1], folder / "old")
    (folder / "manifest.json").write_text("[]")
    daemon = watch(folder)
    assert "there already (1) are not loaded" in daemon.log
    assert_stays(daemon, folder, step=20, watch_loads=0)
    with continuous(lambda: daemon.predict(ROWS), threads=1):
        put(models[2], folder / "new")
        daemon.wait_for(step=2, watch_loads=1)
        point(folder / "link", models[3])
        daemon.wait_for(step=3, watch_loads=2)
        train(daemon.clickd, 4 * ROWS, "-c", config, out=folder / "old")
        daemon.wait_for(step=4, watch_loads=3)
    assert list(daemon.scores(ROWS)) == list(offline_scores(daemon.clickd, folder / "old", ROWS))
    assert daemon.metric("clickd_watch_loads_total") == 3
    assert daemon.learn(ROWS)["step"] == 5


def test_nothing_is_loaded_twice_and_a_rollback_stands(watch, folder, models):
    point(folder / "latest", put(models[1], folder / "a"))
    daemon = watch(folder)
    put(models[2], folder / "b")
    daemon.wait_for(step=2)
    version = daemon.command("rollback")["version"]
    point(folder / "latest", folder / "b")
    assert_stays(daemon, folder, version=version)
    for name in ("latest", "a", "b"):
        (folder / name).rename(folder.with_name(name))
    assert_stays(daemon, folder, version=version)
    daemon.crash_and_restart()
    put(models[2], folder / "a")
    after_some_looks(daemon, folder)
    put(models[1], folder / "renamed")
    assert_stays(daemon, folder, version=version, watch_loads=0)
    put(models[3], folder / "c")
    daemon.wait_for(step=3, learning="paused")


def test_of_those_that_came_during_downtime_only_the_newest_is_loaded(watch, folder, models):
    daemon = watch(folder)
    daemon.kill()
    for step, name in [(3, "b"), (1, "c"), (2, "a")]:
        put(models[step], folder / name)
    daemon.start()
    daemon.wait_for(step=3)
    assert_stays(daemon, folder, step=3, watch_loads=1)


def test_a_crash_before_the_load_was_noted_does_not_repeat_it(watch, folder, models):
    daemon = watch(folder)
    daemon.stop()
    before = (daemon.state / "watched.json").read_bytes()
    for step in (1, 2):
        put(models[step], folder / str(step))
    daemon.start()
    version = daemon.wait_for(step=2, watch_loads=1)["version"]
    daemon.kill()
    (daemon.state / "watched.json").write_bytes(before)
    daemon.start()
    assert_stays(daemon, folder, version=version)


def test_the_watched_path_may_be_a_checkpoint_or_a_link(watch, tmp_path, models):
    path = put(models[1], tmp_path / "current")
    daemon = watch(path, PATIENT)
    shutil.copytree(models[2], path, dirs_exist_ok=True)
    daemon.wait_for(step=2, watch_loads=1)
    shutil.copytree(models[1], path, dirs_exist_ok=True)
    daemon.wait_for(step=1, watch_loads=2)
    shutil.rmtree(path)
    for loads, step in enumerate([3, 1, 3], start=3):
        point(path, models[step])
        daemon.wait_for(step=step, watch_loads=loads, watch_refusals=0, problems=[])


def test_a_link_that_is_pointed_back_loads_the_earlier_checkpoint(watch, folder, models):
    put(models[1], folder / "a")
    point(folder / "latest", put(models[2], folder / "b"))
    daemon = watch(folder)
    point(folder / "latest", folder / "a")
    daemon.wait_for(step=1)
    assert_stays(daemon, folder, watch_loads=1)


def test_a_copy_in_progress_raises_no_alarm_and_is_not_given_up(watch, folder, models):
    daemon = watch(folder, PATIENT)
    slow = put(damage(shutil.copytree(models[1], folder / ".a")), folder / "allocated")
    short = shutil.copytree(models[2], folder / ".b")
    (short / "dense.safetensors").write_bytes(b"half")
    (short / "table-0000.safetensors").unlink()
    short = short.rename(folder / "short")
    daemon.wait_for_status(lambda _: "refused a load" in daemon.log, "a try")
    put(models[3], folder / "whole")
    status = daemon.wait_for(step=3, watch_loads=1)
    assert (status["problems"], status["watch_refusals"]) == ([], 0)
    assert daemon.log.count("refused a load") == 1
    for step, copy in [(2, short), (1, slow)]:
        shutil.copytree(models[step], copy, dirs_exist_ok=True)
        daemon.wait_for(step=step, problems=[], watch_refusals=0)


def test_a_refused_checkpoint_is_a_problem_and_waits_for_a_change(watch, folder, models):
    daemon = watch(folder)
    bad = damage(shutil.copytree(models[2], folder / ".bad")).rename(folder / "bad")
    point(folder / "latest", bad)
    [problem] = daemon.wait_for(watch_refusals=1)["problems"]
    assert "dense.safetensors: its checksum does not match" in problem
    assert daemon.metric("clickd_watch_refusals_total") == daemon.metric("clickd_problems") == 1
    after_some_looks(daemon, folder)
    assert daemon.log.count("refused a load") == 1
    daemon.crash_and_restart()
    [problem] = after_some_looks(daemon, folder)["problems"]
    assert "its checksum does not match" in problem
    assert "refused a load" not in daemon.log
    shutil.copy2(models[2] / "dense.safetensors", bad)
    daemon.wait_for(step=2, watch_loads=1, problems=[])


def test_an_older_checkpoint_stands_in_for_a_refused_one_until_a_newer_comes(watch, folder, models):
    daemon = watch(folder)
    daemon.stop()
    put(models[1], folder / "a")
    damage(put(models[2], folder / "b"))
    daemon.start()
    [problem] = daemon.wait_for(step=1, watch_refusals=1)["problems"]
    assert f"{folder}/b is refused" in problem
    put(models[3], folder / "c")
    daemon.wait_for(step=3, watch_refusals=1, problems=[])


def test_hidden_draft_and_unfinished_folders_are_ignored(watch, folder, models):
    daemon = watch(folder)
    for name in (".a", "a.partial-0123abcd", "a.tmp", "a-suspect"):
        put(models[1], folder / name)
    put(FIXTURES / "checkpoint-2" / "model", folder / "unfinished")
    (folder / "logs").mkdir()
    (folder / "README").touch()
    point(folder / "dangling", folder / "absent")
    assert_stays(daemon, folder, step=20, problems=[], watch_refusals=1)
    assert "its run has not finished" in daemon.log
    (folder / "a.tmp").rename(folder / "a")
    daemon.wait_for(step=1)


def test_the_daemons_own_snapshots_are_never_loaded(watch, folder, models):
    snapshots = ("--set=rollout.snapshot_every=10ms", f"--set=rollout.snapshot_folder={folder}")
    daemon = watch(folder, *snapshots, "--set=rollout.snapshots_kept=1")
    daemon.learn(ROWS)
    status = daemon.wait_for_status(lambda s: (s["snapshot"] or {}).get("step") == 21, "a snapshot")
    put(status["snapshot"]["path"], folder / "copy")
    daemon.learn(ROWS)
    assert_stays(daemon, folder, version=status["version"], problems=[])
    put(models[1], folder / "theirs")
    daemon.wait_for_status(lambda s: s["snapshot"]["step"] == 1, "a snapshot of the new version")
    assert_stays(daemon, folder, watch_loads=1, problems=[])
    assert (folder / "theirs").exists()


def test_a_missing_folder_is_a_problem_until_it_comes(watch, tmp_path, models):
    daemon = watch("later")
    [problem] = daemon.status()["problems"]
    assert f"there is no folder {tmp_path}/later" in problem
    (tmp_path / "coming").mkdir()
    put(models[1], tmp_path / "coming" / "first").parent.rename(tmp_path / "later")
    daemon.wait_for(step=1, problems=[])


def test_another_folder_is_watched_afresh(watch, folder, models, tmp_path):
    daemon = watch(tmp_path / "earlier")
    put(models[1], folder / "a")
    daemon.restart(*daemon.words, f"--set=rollout.watch={folder}")
    assert_stays(daemon, folder, step=20)


def test_a_load_that_finds_the_disk_full_is_retried(small_disk, watch, folder, models):
    daemon = watch(folder, state=small_disk / "state")
    fill(small_disk)
    put(models[1], folder / "a")
    daemon.wait_for_status(lambda s: "cannot load" in str(s["problems"]), "a failure")
    (small_disk / "filler").unlink()
    daemon.wait_for(step=1, problems=[], watch_refusals=0)


def test_a_memory_of_format_1_is_read_and_a_later_one_refused(watch, folder, models, clickd):
    """The fixture has seen checkpoint-1, in a folder that goes by the daemon's own."""
    daemon, file = watch("/proc/self/cwd/models"), clickd.folder / "state" / "watched.json"
    daemon.stop()
    shutil.copy(FIXTURES / "watched-1.json", file)
    put(models[1], folder / "unseen")
    put(FIXTURES / "checkpoint-1" / "model", folder / "seen")
    daemon.start()
    daemon.wait_for(step=1)
    assert_stays(daemon, folder, watch_loads=1, step=1)
    daemon.stop()
    write_checked(file, json.loads(file.read_text()) | {"format": 1000})
    message = clickd.error("serve", "--state=state", *ANY_PORTS, *daemon.words, timeout=120)
    assert "watched.json: it has format 1000" in message
