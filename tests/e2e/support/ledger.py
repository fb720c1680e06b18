"""Feedback for a daemon that may fail at any moment, and the account of what it owes for it."""

import json
from contextlib import suppress

import grpc

from support.program import Clickd, wait_until
from support.traffic import BATCH, make_rows, train

# A small journal, trimmed all the time by messages that are mostly padding; and frequent commits.
RESTLESS = ["--set=feedback.journal_size=1MiB", "--set=feedback.commit_every=30ms"]
RESTLESS += ["--set=feedback.breaker.enabled=false", "--set=runtime.cache_size=256KiB"]
PADDING = "x" * 20_000


class Ledger:
    """Each message is sent until it is acknowledged, and only then the next; so they have one
    order, and the weights must be those of `clickd train`."""

    def __init__(self, daemon, checkpoint):
        self.daemon, self.checkpoint = daemon, checkpoint
        self.acknowledged, self.messages = [], 0

    def send(self):
        """Raises if it fails. Sizes vary, so that steps end within messages."""
        rows = make_rows(5 + self.messages * 7 % 40, seed=self.messages)
        padded = [rows[0] | {"padding": PADDING}, *rows[1:]]
        self.daemon.send(padded, batch_id=b"%d" % self.messages)
        self.acknowledged += rows
        self.messages += 1

    def send_until_taken(self):
        """A full journal refuses for as long as the next commit takes."""

        def is_taken():
            with suppress(grpc.RpcError):
                self.send()
                return True

        wait_until(is_taken, "feedback to be taken")

    def save(self):
        self.daemon.admin("Save", path=str(self.daemon.clickd.folder / "latest"))

    def reload(self):
        """Catching up leads to the same weights, whether or not the load takes effect."""
        self.save()
        self.send()
        path = str(self.daemon.clickd.folder / "latest")
        self.daemon.admin("Load", path=path, catch_up=True, force=True)

    def check_nothing_is_lost(self):
        assert self.daemon.status()["examples_accepted"] >= len(self.acknowledged)

    def check_the_end(self):
        """A message whose reply was lost is sent once more."""
        self.send_until_taken()
        rows = self.acknowledged
        whole = len(rows) - len(rows) % BATCH
        self.daemon.wait_for(examples_accepted=len(rows), examples_learned=whole, problems=[])
        plain = Clickd(self.daemon.clickd.folder)
        undisturbed = train(plain, rows[:whole], "--from", self.checkpoint)
        assert self.daemon.digest() == undisturbed["digest"]
        assert json.loads(plain.run("inspect", "latest", "--json").stdout)["step"] > 0
