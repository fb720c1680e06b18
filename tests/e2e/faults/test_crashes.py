"""A daemon is killed again and again, at named points and at random instants."""

import itertools
import os
import random
import signal
import threading
import time
from collections import Counter

import grpc
import pytest

from support.ledger import RESTLESS, Ledger
from support.saboteur import LONG, Sabotaged

SEED = int(os.environ.get("CLICKD_SEED", 1))
KILLS = 500 if LONG else 36

# The call, a part of its file's path, and the work that leads there. With a full journal, each
# append also trims.
POINTS = {
    "append and trim: a page": ("write", "journal.mdb", Ledger.send),
    "append and trim: the sync": ("sync", "journal.mdb", Ledger.send),
    "commit: a page": ("write", "version-", Ledger.send),
    "commit: the sync": ("sync", "version-", Ledger.send),
    "save: a tensor": ("write", ".partial-", Ledger.save),
    "save: a sync": ("sync", ".partial-", Ledger.save),
    "save: a renaming": ("rename", ".partial-", Ledger.save),
    "load: its store": ("write", "version-", Ledger.reload),
    "load: its copy": ("sync", "loaded-", Ledger.reload),
    "swap: its marks": ("sync", "journal.mdb", Ledger.reload),
    "swap: state.json": ("rename", "state.json", Ledger.reload),
    "swap: the sweep": ("remove", ".mdb", Ledger.reload),
}


def work_until_dead(ledger, work):
    """A living daemon may refuse for the moment, as when its journal is full. And one that
    works off a long backlog may trim what a load needs to catch up."""
    deadline = time.monotonic() + 120
    for each in work:
        assert time.monotonic() < deadline, f"gave up waiting for its death: {ledger.daemon.log}"
        try:
            each(ledger)
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.UNAVAILABLE and "commit" not in error.details():
                break
            is_trimmed = "the journal no longer holds" in error.details()
            assert is_trimmed or error.code().name in ("RESOURCE_EXHAUSTED", "UNAVAILABLE"), error
    assert ledger.daemon.process.wait(60) == -signal.SIGKILL, ledger.daemon.log
    ledger.daemon.kill()


def die_at_random(ledger, chance):
    timer = threading.Timer(chance.uniform(0, 0.15), ledger.daemon.process.kill)
    timer.start()
    kinds = [Ledger.send] * 8 + [Ledger.save, Ledger.reload]
    work_until_dead(ledger, (chance.choice(kinds) for _ in itertools.count()))
    timer.join()


def die_at(ledger, point, deed, nth):
    call, pattern, work = POINTS[point]
    ledger.daemon.clickd.arm(deed, call, pattern, nth)
    work_until_dead(ledger, itertools.repeat(work))
    assert ledger.daemon.clickd.disarm()


@pytest.mark.timeout(3600 if LONG else 300)
def test_no_acknowledged_event_is_lost_or_learned_twice(serve, checkpoint, tmp_path):
    daemon = serve(Sabotaged(tmp_path), "--from", checkpoint, *RESTLESS)
    ledger, chance, kills = Ledger(daemon, checkpoint), random.Random(SEED), Counter()
    while daemon.status()["journal_bytes"] < 900_000:
        ledger.send()
    named = itertools.cycle(itertools.product(POINTS, ("die before", "die after")))
    for turn in range(KILLS):
        if turn % 3 == 2:
            die_at_random(ledger, chance)
        else:
            point, deed = next(named)
            die_at(ledger, point, deed, chance.randint(1, 4))
            kills[point] += 1
        daemon.start()
        ledger.check_nothing_is_lost()
    while ledger.messages < 100:  # two journals' worth, however few got in between the kills
        ledger.send_until_taken()
    ledger.check_the_end()
    assert kills.keys() == POINTS.keys()
    assert daemon.status()["journal_bytes"] < ledger.messages * 20_000 / 1.5, "it was trimmed"
    assert len(list(daemon.state.glob("version-*.mdb"))) <= 2
    print(f"{KILLS} kills, {ledger.messages} messages, {len(ledger.acknowledged)} examples")
