"""A state folder on a small file system of its own, which the journal or a stranger fills."""

import contextlib
import os

from test_storage_limits import padded

from support import wire
from support.program import wait_until
from support.traffic import BATCH, is_accepted, json_event, make_rows, train

ROWS = make_rows(8 * BATCH)
PADDING = 100_000


def fill(disk):
    with open(disk / "filler", "wb", buffering=0) as filler, contextlib.suppress(OSError):
        while filler.write(bytes(4096)):
            pass


def test_a_full_disk_stops_everything_but_serving_until_there_is_room(
    small_disk, serve, clickd, checkpoint, other_checkpoint
):
    daemon = serve(clickd, "--from", checkpoint, state=small_disk / "state")
    daemon.learn(ROWS)
    before = daemon.predict(ROWS)
    fill(small_disk)

    assert "No space left" in daemon.command_error("load", other_checkpoint)
    assert "No space left" in daemon.command_error("save", small_disk / "saved")
    assert wire.refusal(daemon.send, 20 * ROWS)[0] == "RESOURCE_EXHAUSTED"
    assert "learning is paused, but" in daemon.command_error("pause")
    status = daemon.status()
    assert status["learning"] == "paused"
    assert any("No space left" in problem for problem in status["problems"])
    assert daemon.predict(ROWS) == before

    (small_disk / "filler").unlink()
    daemon.command("resume")
    daemon.learn(ROWS)
    assert daemon.digest() == train(clickd, 2 * ROWS, "--from", checkpoint)["digest"]
    assert daemon.status()["problems"] == []
    assert daemon.command("load", other_checkpoint)["step"] == 30


def free_bytes(disk):
    facts = os.statvfs(disk)
    return facts.f_bavail * facts.f_frsize


def test_the_journal_gives_way_on_a_disk_that_is_smaller_than_its_size(
    small_disk, serve, clickd, checkpoint
):
    daemon = serve(clickd, "--from", checkpoint, state=small_disk / "state")
    room = free_bytes(small_disk)
    parts = [make_rows(BATCH, seed=seed) for seed in range(3 * room // PADDING)]
    for part in parts:
        wait_until(lambda p=part: is_accepted(daemon, padded(p, PADDING)), "room in the journal")
    rows = [row for part in parts for row in part]
    daemon.wait_for(examples_learned=len(rows), problems=[])
    assert daemon.digest() == train(clickd, rows, "--from", checkpoint)["digest"]
    assert "the disk is too small for feedback.journal_size" in daemon.log
    assert "No space left" not in daemon.log
    assert (daemon.state / "journal.mdb").stat().st_size < 0.7 * room


def test_small_events_with_batch_ids_do_not_make_the_file_creep(
    small_disk, serve, clickd, checkpoint
):
    quick = ("--set=train.batch_size=256", "--set=feedback.breaker.enabled=false")
    daemon = serve(clickd, "--from", checkpoint, *quick, state=small_disk / "state")
    room, rows = free_bytes(small_disk), make_rows(1500)
    for n in range(60):
        ids = (f"{n}-{at}" if n % 2 else None for at in range(len(rows)))
        body = "\n".join(json_event(row, batch_id=one) for row, one in zip(rows, ids, strict=True))
        wait_until(lambda b=body: daemon.post("/v1/feedback", b)[0] == 200, "room in the journal")
        assert (daemon.state / "journal.mdb").stat().st_size < 0.7 * room


def test_senders_are_held_back_before_commits_lack_room(small_disk, serve, clickd, checkpoint):
    daemon = serve(clickd, "--from", checkpoint, state=small_disk / "state")
    daemon.learn(ROWS)
    daemon.command("pause")
    sent = 0
    while is_accepted(daemon, padded(ROWS[:BATCH], PADDING)):
        sent += 1
    assert sent > 10
    assert "commits need the rest of its disk" in daemon.status()["problems"][0]
    daemon.command("resume")
    daemon.wait_for(backlog=0)
    expected = train(clickd, ROWS + sent * ROWS[:BATCH], "--from", checkpoint)["digest"]
    assert daemon.digest() == expected
    wait_until(lambda: is_accepted(daemon, padded(ROWS[:BATCH], PADDING)), "room in the journal")
    assert "No space left" not in daemon.log
