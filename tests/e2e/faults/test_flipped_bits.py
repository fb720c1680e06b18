"""One bit flips in a stopped daemon's folder. No score or weight may change in silence."""

import os
import random
import shutil
import signal
import subprocess
from collections import Counter
from contextlib import suppress

import grpc
import pytest
from test_crashes import SEED

from support.bits import byte_in_use, flip
from support.daemon import Daemon
from support.impressions import LONG_WINDOW, impressions
from support.program import Clickd, wait_until
from support.saboteur import LONG
from support.traffic import BATCH, make_rows

# CLICKD_TRIALS picks trials by their numbers, as a failure names them.
TRIALS = [int(n) for n in os.environ.get("CLICKD_TRIALS", "").split()]
TRIALS = TRIALS or range(1000 if LONG else 10)
SERVING = "version-2.mdb"
FILES = [SERVING, "journal.mdb"] * 3
FILES += ["version-1.mdb", "state.json", "loaded-2.mdb", "watched.json"]
LEARNED, BACKLOG = make_rows(6 * BATCH, seed=1), make_rows(4 * BATCH, seed=2)
# Every id that either version has a row for.
PROBE = make_rows(320, seed=101) + make_rows(480, seed=102) + LEARNED
WORDS = (LONG_WINDOW, "--set=rollout.watch=models", "--set=runtime.threads=1")
WORDS += ("--set=runtime.cache_size=1MiB", "--set=feedback.breaker.enabled=false")


def learn_the_backlog(daemon):
    """With damage, learning may wait for a repair. Only a damaged journal may stop it for good."""
    daemon.admin("Resume")

    def is_done():
        status = daemon.status()
        return status["backlog"] < BATCH or "journal.mdb" in str(status["problems"])

    wait_until(is_done, "the backlog", 30)
    return daemon.digest()


def roll_back(daemon):
    daemon.admin("Rollback")
    return daemon.scores(PROBE).tolist()


QUESTIONS = {
    "scores": lambda daemon: daemon.scores(PROBE).tolist(),
    "the digest": Daemon.digest,
    "the digest after the backlog": learn_the_backlog,
    "scores after a rollback": roll_back,
}


def make_folder(daemon, other_checkpoint):
    """Two versions, several commits, a forget, open impressions, and a paused backlog."""
    daemon.admin("Load", path=str(other_checkpoint), force=True)
    for at in range(0, len(LEARNED), 2 * BATCH):
        daemon.learn(LEARNED[at : at + 2 * BATCH])
        daemon.admin("Forget", feature="user", ids=[LEARNED[at]["user"]])
    daemon.admin("Pause")
    for at in range(0, len(BACKLOG), BATCH):
        daemon.send(BACKLOG[at : at + BATCH], batch_id=b"%d" % at)
    daemon.call("SendFeedback", impressions(BACKLOG[:8], range(8)))
    wait_until((daemon.state / "watched.json").exists, "the watcher's file")
    daemon.stop()


class Trial:
    def __init__(self, daemon, name, expected):
        self.daemon, self.name, self.expected = daemon, name, expected
        self.log = ""

    def has_died(self):
        """A fault within a mapped file ends the daemon, which must name the file."""
        with suppress(subprocess.TimeoutExpired):
            self.daemon.process.wait(10)
        status, log = self.daemon.process.poll(), self.daemon.log
        assert status == 1 and self.name in log.splitlines()[-1], (status, log)
        self.log += log
        self.daemon.end(signal.SIGKILL)

    def ask(self, question):
        try:
            answer = QUESTIONS[question](self.daemon)
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.UNAVAILABLE:
                raise
            assert self.name in error.details(), error
            self.log += error.details()
            if self.name != SERVING:
                return
            wait_until(lambda: self.daemon.status()["repairs"], "the repair", 30)
            answer = QUESTIONS[question](self.daemon)
        may_differ = self.name == "journal.mdb" and "backlog" in question
        is_named = may_differ and self.name in str(self.daemon.status()["problems"])
        assert answer == self.expected[question] or is_named, f"{question} changed"

    def run(self, *words):
        try:
            self.daemon.start(*words, seconds=30)
        except AssertionError:
            self.has_died()
            return "the start was refused"
        try:
            for question in QUESTIONS:
                self.ask(question)
        except grpc.RpcError:
            self.has_died()
            return "the daemon ended"
        self.log += self.daemon.log
        if "repaired" in self.log:
            return "repaired"
        return "named" if self.name in self.log else "without effect"

    def run_to_its_end(self, *words):
        """A damaged store can always be done without here, at the latest after one restart."""
        outcome = self.run(*words)
        if not self.daemon.process and self.name.startswith(("version", "loaded")):
            # The backlog may have been learned by now, so only the end can be compared.
            self.daemon.start(*words, seconds=30)
            self.ask("the digest after the backlog")
            return "ended the daemon once"
        return outcome


@pytest.mark.timeout(3600 if LONG else 300)
def test_flipped_bits_change_no_score_in_silence(serve, tmp_path, checkpoint, other_checkpoint):
    (tmp_path / "models").mkdir()
    daemon = serve(Clickd(tmp_path), "--from", checkpoint, *WORDS)
    make_folder(daemon, other_checkpoint)
    sound = shutil.copytree(daemon.state, tmp_path / "sound")
    daemon.start(*WORDS)
    expected = {question: ask(daemon) for question, ask in QUESTIONS.items()}
    assert expected["the digest"] != expected["the digest after the backlog"]
    outcomes, failures = Counter(), []
    for number in TRIALS:
        if daemon.process:
            daemon.end(signal.SIGKILL)
        shutil.rmtree(daemon.state)
        shutil.copytree(sound, daemon.state)
        chance, name = random.Random(f"{SEED} {number}"), FILES[number % len(FILES)]
        at, bit = byte_in_use(sound / name, chance), chance.randrange(8)
        flip(daemon.state / name, at, bit)
        # Without the scrub, it is left to each read to notice.
        scrub = f"--set=rollout.scrub_every={chance.choice(['1h', 'never'])}"
        try:
            outcomes[name, Trial(daemon, name, expected).run_to_its_end(*WORDS, scrub)] += 1
        except (AssertionError, grpc.RpcError) as error:
            place = f"trial {number}: {name}, byte {at}, bit {bit}"
            failures.append(f"{place}: {str(error)[:300]}\n{daemon.log[-600:]}")
    if daemon.process:
        daemon.end(signal.SIGKILL)
    print(*(f"{name}: {what}: {n}" for (name, what), n in sorted(outcomes.items())), sep="\n")
    assert not failures, "\n".join(failures)
    assert any(what != "without effect" for _, what in outcomes)
