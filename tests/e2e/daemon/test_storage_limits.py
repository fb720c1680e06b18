"""A full journal, trimming, and a disk that takes no more."""

import resource
from contextlib import contextmanager

from support import wire
from support.program import wait_until
from support.traffic import BATCH, is_accepted, json_event, make_rows, train

MIB = 1 << 20
SMALL_JOURNAL = "--set=feedback.journal_size=1MiB"
ROWS = make_rows(8 * BATCH)


def padded(rows, size):
    """A column that is no feature fills the journal, and costs no learning."""
    return wire.feedback(rows, context=[wire.Column(name="padding", tokens=[bytes(size)])])


def test_a_full_journal_refuses_feedback_until_it_is_learned(serve, clickd, checkpoint):
    daemon = serve(clickd, "--from", checkpoint, SMALL_JOURNAL)
    messages = [padded(ROWS[at : at + BATCH], MIB // 4) for at in range(0, len(ROWS), BATCH)]
    daemon.command("pause")
    assert [is_accepted(daemon, message) for message in messages] == [True] * 4 + [False] * 4
    assert "the journal is full" in daemon.status()["problems"][0]
    assert daemon.predict(ROWS).step == 20
    daemon.command("resume")
    for message in messages[4:]:
        wait_until(lambda m=message: is_accepted(daemon, m), "room in the journal")
    daemon.wait_for(backlog=0, problems=[], events_rejected=0)
    assert daemon.digest() == train(clickd, ROWS, "--from", checkpoint)["digest"]


def test_a_message_larger_than_the_journal_does_not_block_it(serve, clickd, checkpoint):
    daemon = serve(clickd, "--from", checkpoint, SMALL_JOURNAL)
    message = padded(make_rows(200 * BATCH), 2 * MIB)
    for _ in range(2):
        wait_until(lambda: is_accepted(daemon, message), "room in the journal")
    daemon.wait_for(examples_learned=400 * BATCH)


def test_entries_wait_in_redis_while_the_journal_is_full(serve, clickd, redis, checkpoint):
    daemon = serve(clickd, "--from", checkpoint, SMALL_JOURNAL, "--redis", redis.url)
    daemon.command("pause")
    assert is_accepted(daemon, padded(ROWS[:BATCH], MIB))
    redis.add("clickd:{shop}:feedback", "json", map(json_event, ROWS[BATCH:]))
    daemon.wait_for_status(lambda status: status["problems"], "the journal's refusal")
    daemon.restart()
    assert redis("XLEN", "clickd:{shop}:feedback") == len(ROWS) - BATCH
    daemon.command("resume")
    daemon.wait_for(examples_learned=len(ROWS), problems=[])
    assert daemon.digest() == train(clickd, ROWS, "--from", checkpoint)["digest"]


def test_the_journals_file_stays_near_its_size(serve, clickd, checkpoint):
    daemon = serve(clickd, "--from", checkpoint, SMALL_JOURNAL)
    for _ in range(100):
        wait_until(lambda: is_accepted(daemon, padded(ROWS[:BATCH], MIB // 8)), "room")
    daemon.crash_and_restart()
    daemon.wait_for(examples_learned=100 * BATCH, backlog=0)
    assert (daemon.state / "journal.mdb").stat().st_size < 4 * MIB


def test_old_records_are_trimmed_only_once_they_are_committed(serve, clickd, checkpoint):
    daemon = serve(clickd, "--from", checkpoint, "--set=feedback.journal_age=1ms")
    held = [daemon.learn(ROWS[at : at + 64])["journal_bytes"] for at in (0, 64)]
    assert held[1] > 1.5 * held[0]
    daemon.crash_and_restart()
    daemon.wait_for(backlog=0)
    assert daemon.digest() == train(clickd, ROWS, "--from", checkpoint)["digest"]
    daemon.wait_for(journal_bytes=0)


def limit_files(daemon, size):
    hard = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (size or hard, hard))


@contextmanager
def full_disk(daemon):
    """The log and state.json still fit, but no page of a database does."""
    limit_files(daemon, 8192)
    try:
        yield
    finally:
        if daemon.process:
            limit_files(daemon, None)


def test_a_commit_that_cannot_be_written_halts_only_the_learning(
    serve, clickd_on_each_device, checkpoint
):
    daemon = serve(clickd_on_each_device, "--from", checkpoint, "--set=runtime.cache_size=8KiB")
    daemon.command("pause")
    daemon.send(ROWS)
    with full_disk(daemon):
        daemon.command("resume")
        status = daemon.wait_for(learning="halted")
        assert "committing fails" in status["problems"][0]
        assert "File too large" in status["problems"][0]
        assert status["committed_step"] == 20 < daemon.predict(make_rows(300, seed=2)).step
        assert daemon.http("/readyz")[0] == 200
    daemon.wait_for(backlog=0, learning="running", problems=[])
    assert daemon.digest() == train(daemon.clickd, ROWS, "--from", checkpoint)["digest"]


def test_a_full_disk_refuses_feedback_and_loads_for_now(daemon, checkpoint, other_checkpoint):
    before = daemon.predict(ROWS)
    with full_disk(daemon):
        code, _ = wire.refusal(daemon.send, ROWS, batch_id=b"a")
        assert code in ("RESOURCE_EXHAUSTED", "UNAVAILABLE")  # those that call for a retry
        assert "accepting feedback fails" in daemon.status()["problems"][0]
        assert "File too large" in daemon.command_error("load", other_checkpoint)
        assert daemon.predict(ROWS) == before
    assert daemon.send(ROWS, batch_id=b"a").accepted == len(ROWS)
    daemon.wait_for(backlog=0, problems=[])
    assert daemon.digest() == train(daemon.clickd, ROWS, "--from", checkpoint)["digest"]


def test_a_failed_last_commit_fails_the_stop_and_loses_nothing(daemon, checkpoint):
    daemon.learn(ROWS)
    with full_disk(daemon):
        daemon.stop(status=1)
    assert "the last commit failed" in daemon.log
    daemon.start()
    daemon.wait_for(backlog=0)
    assert daemon.digest() == train(daemon.clickd, ROWS, "--from", checkpoint)["digest"]
