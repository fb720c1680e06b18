"""Damage is found, named, never served or saved, and repaired where a base allows it."""

import shutil

import grpc
import pytest

from support.bits import Pages, flip, row_bytes, spoil
from support.daemon import Daemon
from support.program import wait_until
from support.traffic import BATCH, make_rows, moment

OFTEN = "--set=rollout.scrub_every=1ms"
NO_SCRUB = "--set=rollout.scrub_every=never"
NO_COPY = "--set=feedback.frozen_share=0"
SNAPSHOTS = "--set=rollout.snapshot_every=1h"
ITEM = 7
NEEDS_IT, DOES_NOT = [{"item": ITEM, "user": "u1"}], [{"item": ITEM + 1, "user": "u1"}]
PROBE = make_rows(100, seed=101) + make_rows(100, seed=1)


def live_a_little(daemon, seed):
    """All that a replay has to get right: a forget, a skip of the backlog, a skip of what was
    learned already, and partial batches that they close."""
    daemon.learn(make_rows(2 * BATCH, seed))
    daemon.admin("Forget", feature="item", ids=[str(seed)])
    daemon.admin("Pause")
    daemon.send(make_rows(BATCH + 3, seed + 1))
    daemon.admin("Resume", skip=True)
    since = moment()
    daemon.learn(make_rows(2 * BATCH, seed + 2))
    daemon.admin("Resume", skip=True, since=since)
    daemon.learn(make_rows(BATCH, seed + 3))


def saved_elsewhere(daemon):
    """A save of the model that no repair can use."""
    folder = daemon.clickd.folder
    daemon.digest()
    shutil.rmtree(folder / "aside", ignore_errors=True)
    return (folder / "saved").rename(folder / "aside")


def twin_of(serve, daemon):
    """A copy that stays sound."""
    daemon.stop()
    shutil.copytree(daemon.state, daemon.clickd.folder / "twin")
    return serve(daemon.clickd, *daemon.words, state="twin")


def store_of(daemon):
    return max(daemon.state.glob("version-*.mdb"))


def own_copy(checkpoint, clickd):
    return shutil.copytree(checkpoint, clickd.folder / "start")


def assert_alike(daemon, twin):
    assert daemon.scores(PROBE).tolist() == twin.scores(PROBE).tolist()
    for each in (daemon, twin):
        each.admin("Resume")
        each.learn(make_rows(BATCH, seed=9))
    assert daemon.digest() == twin.digest()


@pytest.mark.parametrize("base", ["snapshot-", "kept", "start", "loaded-1.mdb", "the untrained"])
def test_a_row_is_repaired_while_serving_from_the_newest_base(
    serve, clickd, checkpoint, config, base
):
    origin = ("--from", own_copy(checkpoint, clickd))
    daemon = serve(clickd, *(("--cold-start", "-c", config) if "untrained" in base else origin))
    live_a_little(daemon, 1)
    if base == "kept":
        daemon.admin("Save", path=str(clickd.folder / "kept"))
    if base == "snapshot-":
        daemon.restart(*daemon.words, SNAPSHOTS)
        daemon.wait_for(snapshots_taken=1)
    if base == "loaded-1.mdb":
        shutil.rmtree(clickd.folder / "start")
    daemon.restart(*daemon.words, OFTEN, "--set=train.optimizer.lr=0.02")
    live_a_little(daemon, 11)
    twin = twin_of(serve, daemon)
    row = row_bytes(saved_elsewhere(twin), "item", ITEM)
    daemon.start()
    before = daemon.wait_for_status(lambda status: status["scrubs"] > 0, "a scrub")
    assert before["damage_found"] == 0
    spoil(store_of(daemon), row)
    after = daemon.wait_for(repairs=1, damage_found=1, damaged_files=0, problems=[])
    assert "version-1.mdb is damaged" in daemon.log
    assert base in daemon.log.partition("repaired v1")[2].partition("and the journal")[0]
    for key in ("step", "rows", "examples_learned", "examples_dropped", "rows_forgotten"):
        assert after[key] == before[key]
    assert daemon.metric("clickd_repairs_total") == 1
    assert_alike(daemon, twin)
    daemon.crash_and_restart()
    assert daemon.digest() == twin.digest()
    assert sorted(file.name for file in daemon.state.glob("*-*.mdb")) == [
        "loaded-2.mdb",
        "version-2.mdb",
    ]


@pytest.mark.parametrize("is_paused", [False, True])
@pytest.mark.parametrize("harm", ["zeros", "gone", "fault", "settings"])
def test_a_start_repairs_a_store_that_it_cannot_open(
    serve, clickd, checkpoint, other_checkpoint, harm, is_paused
):
    daemon = serve(clickd, "--from", checkpoint)
    live_a_little(daemon, 1)
    previous = daemon.scores(DOES_NOT).tolist()
    daemon.admin("Load", path=str(other_checkpoint), catch_up=True, force=True)
    live_a_little(daemon, 11)
    daemon.learn(make_rows(3 * BATCH, seed=5))
    if is_paused:
        daemon.admin("Pause")
        daemon.send(make_rows(BATCH, seed=6))
    twin, store = twin_of(serve, daemon), store_of(daemon)
    if harm == "zeros":
        store.write_bytes(bytes(store.stat().st_size))
    elif harm == "gone":
        store.unlink()
    elif harm == "settings":
        spoil(store, b'"deepfm"')
    else:
        store.with_name(f"{store.name}-damaged").touch()
    daemon.start()
    assert daemon.status()["repairs"] == 1 and store.name in daemon.log
    assert_alike(daemon, twin)
    daemon.admin("Rollback")
    assert daemon.scores(DOES_NOT).tolist() == previous
    assert not list(daemon.state.glob("*-damaged"))


def test_a_fault_in_a_mapped_store_ends_the_daemon_only_once(serve, clickd, checkpoint):
    daemon = serve(clickd, "--from", checkpoint, NO_SCRUB)
    live_a_little(daemon, 1)
    twin = twin_of(serve, daemon)
    daemon.start()
    with open(store_of(daemon), "r+b") as file:
        file.truncate(8192)
    with pytest.raises(grpc.RpcError):
        daemon.scores(PROBE)
    assert daemon.process.wait(60) == 1 and "the next start repairs it" in daemon.log
    daemon.disconnect()
    daemon.start()
    assert "has ended the daemon before" in daemon.log
    assert_alike(daemon, twin)


def test_a_second_repair_passes_over_a_damaged_snapshot(serve, clickd, checkpoint):
    daemon = serve(clickd, "--from", checkpoint, OFTEN, "--set=rollout.snapshot_every=1ms")
    live_a_little(daemon, 1)
    step = daemon.status()["step"]
    daemon.wait_for_status(lambda s: (s["snapshot"] or {}).get("step") == step, "a snapshot")
    daemon.restart("--from", checkpoint, OFTEN)
    aside = saved_elsewhere(daemon)
    scores, snapshots = daemon.scores(PROBE).tolist(), list(daemon.state.glob("snapshots/snap*"))
    for repairs in (1, 2):
        spoil(store_of(daemon), row_bytes(aside, "item", ITEM))
        daemon.wait_for(repairs=repairs, problems=[])
        for snapshot in snapshots:
            flip(snapshot / "dense.safetensors", 100 + repairs)
    assert "could not use" in daemon.log and "dense.safetensors" in daemon.log
    daemon.restart()
    assert daemon.scores(PROBE).tolist() == scores


@pytest.fixture
def beyond_repair(serve, clickd_on_each_device, checkpoint):
    """Its second version has a damaged row that nothing has read yet, and no base."""
    clickd = clickd_on_each_device
    daemon = serve(clickd, "--from", checkpoint, NO_COPY, NO_SCRUB)
    daemon.admin("Load", path=str(own_copy(checkpoint, clickd)))
    daemon.learn(make_rows(80 * BATCH))
    row = row_bytes(saved_elsewhere(daemon), "item", ITEM)
    daemon.sound_score = daemon.scores(DOES_NOT).tolist()
    daemon.stop()
    (clickd.folder / "start").rename(clickd.folder / "moved")
    spoil(store_of(daemon), row)
    daemon.start()
    return daemon


def wait_for_problem(daemon, *words):
    def is_shown(status):
        return any(all(word in problem for word in words) for problem in status["problems"])

    return daemon.wait_for_status(is_shown, words)


def test_damage_beyond_repair_fails_only_what_needs_it_until_a_load(beyond_repair, checkpoint):
    daemon = beyond_repair
    with pytest.raises(grpc.RpcError, match=r"version-2\.mdb is damaged"):
        daemon.scores(NEEDS_IT)
    assert daemon.scores(DOES_NOT).tolist() == daemon.sound_score
    status = wait_for_problem(daemon, "version-2.mdb is damaged", "`clickd load`", "start")
    assert (status["damaged_files"], status["repairs"]) == (1, 0)
    assert "version-2.mdb is damaged" in daemon.command_error("save", "spoiled")
    assert not (daemon.clickd.folder / "spoiled").exists()
    loaded = daemon.admin("Load", path=str(checkpoint))
    assert loaded["previous_version"].startswith("v1-"), "the damaged one is no way back"
    daemon.wait_for(problems=[], damaged_files=0)
    assert len(daemon.scores(NEEDS_IT)) == 1


def test_a_watched_checkpoint_waits_for_the_repair(beyond_repair, other_checkpoint):
    daemon, folder = beyond_repair, beyond_repair.clickd.folder
    (folder / "watched").mkdir()
    daemon.restart(*daemon.words, "--set=rollout.watch=watched", "--set=rollout.watch_every=10ms")
    shutil.copytree(other_checkpoint, folder / "watched" / "new")
    assert wait_for_problem(daemon, "waits for a repair")["watch_loads"] == 0
    assert daemon.scores(DOES_NOT).tolist() == daemon.sound_score


def test_no_snapshot_has_damage_and_a_base_that_comes_back_is_used(beyond_repair):
    daemon, folder = beyond_repair, beyond_repair.clickd.folder
    daemon.restart(*daemon.words, SNAPSHOTS)
    wait_for_problem(daemon, "taking snapshots", "is damaged")
    wait_for_problem(daemon, "cannot be repaired")
    assert not list(daemon.state.glob("snapshots/snapshot-*"))
    (folder / "moved").rename(folder / "start")
    daemon.wait_for(repairs=1, snapshots_taken=1, problems=[])
    assert daemon.digest() == daemon.clickd.json("inspect", "aside")["digest"]


def test_a_replay_that_leads_elsewhere_is_no_repair(serve, clickd, checkpoint):
    daemon = serve(clickd, "--from", checkpoint, OFTEN)
    rows = make_rows(4 * BATCH)
    daemon.learn([rows[0] | {"user": "a user to find"}, *rows[1:BATCH]])
    daemon.learn(rows[BATCH:])
    row = row_bytes(saved_elsewhere(daemon), "item", ITEM)
    spoil(daemon.state / "journal.mdb", b"a user to find")
    wait_for_problem(daemon, "journal.mdb")
    spoil(store_of(daemon), row)
    assert wait_for_problem(daemon, "leads from there to other weights")["repairs"] == 0


def test_a_rolled_back_version_is_not_repaired_from_what_it_once_began_as(
    serve, clickd, config, other_checkpoint
):
    daemon = serve(clickd, "--cold-start", "-c", config)
    daemon.learn(make_rows(2 * BATCH))
    daemon.admin("Load", path=str(other_checkpoint), force=True)
    daemon.admin("Rollback")
    daemon.stop()
    (daemon.state / "version-1.mdb").unlink()
    message = clickd.error(*Daemon(clickd, (), "state").serve_words(), timeout=60)
    assert "version-1.mdb is missing" in message and "no snapshot or save" in message


@pytest.mark.parametrize("name", ["version-1.mdb", "loaded-1.mdb", "loaded-2.mdb"])
def test_the_scrub_finds_damage_in_a_file_that_nothing_reads(serve, clickd, checkpoint, name):
    daemon = serve(clickd, "--from", checkpoint, OFTEN)
    daemon.admin("Load", path=str(checkpoint))
    spoil(daemon.state / name, row_bytes(checkpoint, "item", ITEM))
    wait_for_problem(daemon, f"{name} is damaged", "delete it")
    assert daemon.metric("clickd_damaged_files") == daemon.metric("clickd_damage_found_total") == 1
    assert daemon.log.count(f"{name} is damaged") == 1
    (daemon.state / name).unlink()
    daemon.wait_for(problems=[], repairs=0)


def test_a_rollback_refuses_a_damaged_version(serve, clickd, checkpoint, other_checkpoint):
    daemon = serve(clickd, "--from", checkpoint, NO_SCRUB)
    version = daemon.admin("Load", path=str(other_checkpoint))["version"]
    spoil(daemon.state / "version-1.mdb", row_bytes(checkpoint, "item", ITEM))
    assert "version-1.mdb is damaged" in daemon.command_error("rollback")
    daemon.wait_for(version=version, learning="running", damaged_files=1)


def test_state_json_is_mended_while_serving_and_refused_at_a_start(serve, clickd, checkpoint):
    daemon = serve(clickd, "--from", checkpoint, OFTEN)
    file = daemon.state / "state.json"
    whole = file.read_bytes()
    digit = whole.index(b'"file": 1') + len('"file": ')
    flip(file, digit, bit=1)
    wait_until(lambda: file.read_bytes() == whole, "state.json to be written anew")
    daemon.wait_for(damage_found=1, repairs=1)
    daemon.stop()
    flip(file, digit, bit=1)
    assert "state.json is damaged" in clickd.error(*daemon.serve_words(), timeout=60)
    assert (daemon.state / "version-1.mdb").exists()


@pytest.mark.parametrize("is_newest", [False, True])
def test_a_header_that_undoes_the_last_commit_is_damage(serve, clickd, checkpoint, is_newest):
    """LMDB takes the header with the higher number for the newest."""
    daemon = serve(clickd, "--from", checkpoint)
    daemon.learn(make_rows(BATCH))
    daemon.admin("Pause")
    scores = daemon.scores(PROBE).tolist()
    daemon.stop()
    pages = Pages(store_of(daemon).read_bytes())
    spare, newest = sorted((pages.number("Q", at), at) for at in pages.commit_numbers)
    if is_newest:
        flip(store_of(daemon), newest[1], newest[0].bit_length() - 1)
    else:
        flip(store_of(daemon), spare[1], bit=7)
    daemon.start()
    assert daemon.scores(PROBE).tolist() == scores
    assert "version-1.mdb is damaged" in daemon.log
