"""Open join windows in a journal that is trimmed, too small, or cannot be written."""

import time

from test_full_disk import fill
from test_storage_limits import MIB, SMALL_JOURNAL, full_disk, is_accepted

from support import wire
from support.click_stream import join_counts
from support.impressions import (
    LONG_WINDOW,
    SHORT_WINDOW,
    clicked_ids,
    clicks,
    close_windows,
    id_bytes,
    impressions,
    show,
)
from support.program import wait_until
from support.traffic import BATCH, make_rows, train

ROWS = make_rows(24 * BATCH)
IDS = range(len(ROWS))
CLICKED = clicked_ids(ROWS, IDS)
NO_BREAKER = "--set=feedback.breaker.enabled=false"


def padding(size):
    return [wire.Column(name="padding", tokens=[bytes(size)])]


def assert_learns_all(daemon, checkpoint):
    status = daemon.wait_for(examples_learned=len(ROWS), backlog=0)
    assert daemon.digest() == train(daemon.clickd, ROWS, "--from", checkpoint)["digest"]
    return status


def test_impressions_outlive_the_journals_age_until_they_are_learned(serve, clickd, checkpoint):
    daemon = serve(clickd, "--from", checkpoint, LONG_WINDOW, "--set=feedback.journal_age=1ms")
    show(daemon, ROWS)
    daemon.digest()  # commits
    daemon.admin("Pause")
    close_windows(daemon)
    daemon.crash_and_restart()
    daemon.admin("Resume")
    assert_learns_all(daemon, checkpoint)
    daemon.wait_for(journal_bytes=0)


def test_a_journal_too_small_for_a_window_labels_early_and_goes_on(serve, clickd, checkpoint):
    """The first click's record is trimmed while it still waits, which must block nothing."""
    age = "--set=feedback.journal_age=1ms"
    daemon = serve(clickd, "--from", checkpoint, LONG_WINDOW, SMALL_JOURNAL, age, NO_BREAKER)
    daemon.call("SendFeedback", clicks(["orphan"]))
    daemon.wait_for_status(lambda s: daemon.digest() and s["journal_bytes"] == 0, "the trimming")
    for at in range(0, len(ROWS), BATCH):
        rows, ids = ROWS[at : at + BATCH], IDS[at : at + BATCH]
        clicked = id_bytes(clicked_ids(rows, ids))
        message = impressions(rows, ids, click_ids=clicked, context=padding(MIB // 8))
        wait_until(lambda m=message: is_accepted(daemon, m), "room in the journal")
    wait_until(lambda: is_accepted(daemon, clicks([min(set(IDS) - set(CLICKED))])), "room")
    status = daemon.status()
    assert status["impressions_cut_short"] == status["impressions_labelled"] >= 16 * BATCH
    assert (status["clicks_late"], status["clicks_orphaned"]) == (1, 1)
    assert any("the journal cannot hold a whole window" in text for text in status["problems"])
    daemon.restart(*daemon.words, SHORT_WINDOW, "--set=feedback.flush_after=1ms")
    last = daemon.wait_for(examples_learned=len(ROWS), problems=[])
    assert last["impressions_cut_short"] == status["impressions_cut_short"]
    assert last["clicks_learned"] == len(CLICKED)


def test_impressions_larger_than_the_journal_do_not_block_it(serve, clickd, checkpoint):
    daemon = serve(clickd, "--from", checkpoint, LONG_WINDOW, SMALL_JOURNAL)
    assert is_accepted(daemon, impressions(ROWS[:3], IDS[:3], context=padding(2 * MIB)))
    wait_until(lambda: is_accepted(daemon, clicks([0])), "room in the journal")
    daemon.wait_for(examples_learned=3, impressions_cut_short=3, clicks_late=1)


def test_a_journal_that_fills_up_in_a_pause_cuts_no_window_short(serve, clickd, checkpoint):
    daemon = serve(clickd, "--from", checkpoint, LONG_WINDOW, SMALL_JOURNAL)
    daemon.admin("Pause")
    assert is_accepted(daemon, impressions(ROWS, IDS, context=padding(MIB)))
    for _ in range(3):
        assert not is_accepted(daemon, clicks(CLICKED))
    daemon.restart(*daemon.words, "--set=feedback.journal_size=2MiB")
    assert is_accepted(daemon, clicks(CLICKED))
    close_windows(daemon)
    daemon.admin("Resume")
    assert assert_learns_all(daemon, checkpoint)["impressions_cut_short"] == 0


def test_an_append_that_meets_a_full_disk_leaves_no_id_behind(
    small_disk, serve, clickd, checkpoint
):
    daemon = serve(clickd, "--from", checkpoint, LONG_WINDOW, state=small_disk / "state")
    daemon.call("SendFeedback", impressions(ROWS[:BATCH], IDS[:BATCH]))
    rest = impressions(
        ROWS[BATCH:], IDS[BATCH:], click_ids=id_bytes(CLICKED), context=padding(MIB), batch_id=b"a"
    )
    fill(small_disk)
    assert not is_accepted(daemon, rest)
    assert join_counts(daemon.status()) == {"impressions_waiting": BATCH}
    (small_disk / "filler").unlink()
    assert is_accepted(daemon, rest)
    counts = {"impressions_labelled": len(ROWS), "clicks_joined": len(CLICKED)}
    assert join_counts(close_windows(daemon)) == counts
    assert_learns_all(daemon, checkpoint)


def test_windows_stand_for_as_long_as_the_disk_takes_no_writes(serve, clickd, redis, checkpoint):
    """The sender tries once, and again only long after. Redis is away at first, so that no window
    closes before the disk fails."""
    redis.stop()
    window = "--set=feedback.join_window=200ms"
    daemon = serve(clickd, "--from", checkpoint, window, "--redis", redis.url)
    daemon.call("SendFeedback", impressions(ROWS, IDS))
    with full_disk(daemon):
        assert wire.refusal(daemon.call, "SendFeedback", clicks(CLICKED))[0] == "UNAVAILABLE"
        redis.start()
        daemon.wait_for(redis="connected")
        time.sleep(0.4)
        assert any("waiting for clicks fails" in text for text in daemon.status()["problems"])
        freed = time.monotonic()
    daemon.wait_for(impressions_labelled=len(ROWS))
    assert time.monotonic() - freed >= 0.16  # a move of the clock may span a fifth of a window
