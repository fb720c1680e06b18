"""The power fails: the daemon dies, and what it had not synced is dropped, kept or torn."""

import itertools
import random
import shutil
import signal
import subprocess

import pytest
from test_crashes import POINTS, SEED, die_at

from support.daemon import Daemon
from support.impressions import LONG_WINDOW
from support.ledger import RESTLESS, Ledger
from support.power import Disk
from support.program import Clickd
from support.released import extract
from support.saboteur import LONG, Sabotaged
from support.traffic import BATCH, make_rows

pytestmark = pytest.mark.timeout(3600 if LONG else 300)

LOSSES = 200 if LONG else 8
RELEASED = ["pending", "3", "1", "2", "2-trimmed", "at-once", "averaged", "forgotten"]


def on_a_disk(tmp_path):
    """The program works in a folder of its own, apart from the saboteur's files."""
    clickd = Sabotaged(tmp_path)
    clickd.folder = tmp_path / "disk"
    clickd.folder.mkdir()
    return clickd


def daemon_in(clickd, *words):
    daemon = Daemon(clickd, words, "state")
    daemon.log_path = clickd.folder.parent / "log"
    return daemon


@pytest.fixture
def ledger(checkpoint, tmp_path):
    daemon = daemon_in(on_a_disk(tmp_path), "--from", checkpoint, *RESTLESS)
    yield Ledger(daemon, checkpoint)
    if daemon.process:
        daemon.end(signal.SIGKILL)


def lose_power_after_replies(ledger, disk, chance):
    """What the daemon has said that it did must last."""
    daemon, path = ledger.daemon, disk.root / "latest"
    ledger.send_until_taken()
    daemon.admin("Pause")
    saved = daemon.admin("Save", path=str(path))
    loaded = daemon.admin("Load", path=str(path), catch_up=True, force=True)
    daemon.kill()
    disk.lose_power(chance, check_record=False)
    daemon.start()
    daemon.wait_for(version=loaded["version"], learning="paused")
    assert Clickd(disk.root).json("inspect", path)["digest"] == saved["digest"]
    daemon.admin("Resume")


def lose_power_at(point, ledger, disk, chance):
    deed = chance.choice(["die before", "die before", "die after"])
    die_at(ledger, point, deed, chance.randint(1, 4))
    disk.lose_power(chance)
    ledger.daemon.start()
    if (disk.root / "latest").exists():
        Clickd(disk.root).run("inspect", "latest")


def test_no_acknowledged_event_is_lost_or_learned_twice(ledger):
    daemon, chance = ledger.daemon, random.Random(SEED)
    disk = Disk(daemon.clickd, daemon.clickd.folder)
    daemon.start()
    while daemon.status()["journal_bytes"] < 900_000:
        ledger.send()
    points = itertools.cycle([None, *chance.sample(list(POINTS), len(POINTS))])
    for point in itertools.islice(points, LOSSES):
        if point:
            lose_power_at(point, ledger, disk, chance)
        else:
            lose_power_after_replies(ledger, disk, chance)
        ledger.check_nothing_is_lost()
        assert "damaged" not in daemon.log, "a repair must not hide a missing sync"
    ledger.check_the_end()
    assert any("kept" not in fate for fate in disk.counts), "some change must have been lost"
    print(f"{LOSSES} losses, {len(ledger.acknowledged)} examples, {dict(disk.counts)}")


def test_a_disk_that_ignores_syncs_loses_what_was_acknowledged(ledger):
    daemon, chance = ledger.daemon, random.Random(1)
    daemon.start()
    daemon.stop()
    disk = Disk(daemon.clickd, daemon.clickd.folder, ignores_syncs=True)
    daemon.start()
    for _ in range(20):
        ledger.send()
    daemon.kill()
    disk.lose_power(chance, check_record=False, kept_shares=[0])
    with pytest.raises(AssertionError, match=r"damaged|>="):
        daemon.start()
        ledger.check_nothing_is_lost()


def outcome(daemon):
    """The digests of a folder's model, once it has learned on, and of the one before."""
    daemon.start()
    try:
        assert "damaged" not in daemon.log
        daemon.admin("Resume")
        daemon.restart(*daemon.words, "--set=feedback.flush_after=1ms")
        status = daemon.wait_for(backlog=0, problems=[])
        digests = [status["examples_accepted"], status["examples_learned"], daemon.digest()]
        if len(list(daemon.state.glob("version-*.mdb"))) > 1:
            daemon.admin("Rollback")
            digests.append(daemon.digest())
        assert "damaged" not in daemon.log
        return digests
    finally:
        daemon.stop()


def lose_power_in_starts(clickd, lay_out, words=(), few=()):
    """Each time on a fresh folder from `lay_out`, at one of the syncs that a start makes."""
    words = (*words, LONG_WINDOW, "--set=feedback.breaker.enabled=false")
    daemon, chance = daemon_in(clickd, *words), random.Random(SEED)
    lay_out()
    syncs = clickd.count("sync", daemon.start)
    daemon.kill()
    undisturbed = outcome(daemon)
    instants = [*few, *range(1, syncs + 1)] if LONG else few or [chance.randint(1, syncs)]
    for nth in instants:
        shutil.rmtree(daemon.state)
        lay_out()
        disk = Disk(clickd, clickd.folder)
        clickd.arm("die before", "sync", nth=nth)
        line = clickd.command_line(*daemon.serve_words(*words))
        done = subprocess.run(line, env=clickd.environment, capture_output=True, timeout=100)
        assert done.returncode == -signal.SIGKILL, done.stderr
        disk.lose_power(chance)
        assert outcome(daemon_in(clickd, *words)) == undisturbed, nth
    print(f"{len(instants)} losses")


@pytest.mark.parametrize("name", RELEASED if LONG else RELEASED[:2])
def test_a_released_folder_migrates_through_a_loss_of_power(tmp_path, name):
    clickd = on_a_disk(tmp_path)
    lose_power_in_starts(clickd, lambda: extract(clickd.folder, name))


def test_a_first_start_can_be_repeated_after_a_loss_of_power(tmp_path, checkpoint):
    """The third sync is the new journal's first."""
    lose_power_in_starts(on_a_disk(tmp_path), lambda: None, ["--from", checkpoint], few=[3] * 3)


def test_a_repair_is_done_again_after_a_loss_of_power(tmp_path, checkpoint):
    clickd = on_a_disk(tmp_path)
    daemon = daemon_in(clickd, "--from", checkpoint)
    daemon.start()
    daemon.learn(make_rows(3 * BATCH))
    daemon.admin("Pause")
    daemon.stop()
    (daemon.state / "version-1.mdb").unlink()
    lacking = daemon.state.rename(tmp_path / "lacking")
    lose_power_in_starts(clickd, lambda: shutil.copytree(lacking, daemon.state))
