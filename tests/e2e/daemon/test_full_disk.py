"""A state folder on a small file system of its own, which is then filled to the last byte."""

import contextlib

from support import wire
from support.traffic import BATCH, make_rows, train

ROWS = make_rows(8 * BATCH)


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
