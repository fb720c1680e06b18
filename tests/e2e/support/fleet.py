"""A learner and its replicas."""

import itertools
import os
import signal
import time
from contextlib import contextmanager

import grpc
import numpy as np

from support import wire
from support.program import wait_until
from support.traffic import BATCH, continuous, make_rows

# A busy test machine must not make ids degraded by chance.
QUICK = ("--set=fleet.publish_every=20ms", "--set=fleet.budget=60s", "--set=runtime.threads=1")


@contextmanager
def frozen(process):
    """The block begins once the last of its threads has stopped."""
    process.send_signal(signal.SIGSTOP)
    try:
        os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def wait_for_link(replica):
    """Whatever its budget, a new worker passes Redis over until its first ping is answered."""
    stranger = [{"user": "nobody", "price": -1}]  # a missing price would have a row
    wait_until(lambda: replica.predict(stranger).degraded_ids == 0, "an answer from Redis")


class Fleet:
    def __init__(self, serve, clickd, url, checkpoint, *words, replicas=1):
        self.serve, self.clickd, self.words = serve, clickd, ("--redis", url, *QUICK, *words)
        self.learner = serve(clickd, "--from", checkpoint, "--publish", *self.words)
        self.replicas, self.down, self.seeds = [], set(), itertools.count(1000)
        self.sent = []
        for _ in range(replicas):
            self.add_replica()

    def add_replica(self, *words, clickd=None):
        state = f"replica-{len(self.replicas)}"
        replica = self.serve(clickd or self.clickd, "--replica", *self.words, *words, state=state)
        self.replicas.append(replica)
        return replica

    def send(self, through=None, batches=2):
        """Sends new rows until they are taken, and waits until they are learned."""
        seed = next(self.seeds)
        rows = make_rows(batches * BATCH, seed)
        before = self.learner.status()["examples_learned"]

        def taken():
            try:
                return (through or self.learner).send(rows, batch_id=b"%d" % seed)
            except grpc.RpcError as error:
                assert error.code() == grpc.StatusCode.UNAVAILABLE, error
                return None

        wait_until(taken, "feedback to be taken")
        self.learner.wait_for(examples_learned=before + len(rows))
        self.sent += rows

    def agrees(self, replica, rows):
        ours, theirs = self.learner.predict(rows), replica.predict(rows)
        return ours == theirs

    def converge(self, replicas=None):
        """Until whole replies are equal: version, step, counts and each bit of the scores. The rows
        have ids of the checkpoint, ids that were learned since, and ids that are new."""
        rows = make_rows(64, seed=101) + self.sent[-200:] + make_rows(32, next(self.seeds))
        assert len(np.unique(self.learner.scores(rows))) > 50
        for replica in replicas or self.replicas:
            try:
                wait_until(lambda r=replica: self.agrees(r, rows), "the learner's scores", 60)
            except AssertionError as error:
                logs = f"{replica.status()}\n{replica.log}\n{self.learner.log}"
                raise AssertionError(f"{error}\n{logs}") from None

    @contextmanager
    def traffic(self):
        """Scores on each daemon that is not down. A call that fails there fails the test."""

        def call():
            rows = wire.request(make_rows(8, next(self.seeds)))
            for daemon in [self.learner, *self.replicas]:
                self.calling = daemon
                if daemon not in self.down:
                    assert len(daemon.call("Predict", rows).scores) == 8
            self.calling = None
            time.sleep(0.02)

        with continuous(call, threads=1) as clients:
            yield clients

    @contextmanager
    def without(self, daemon):
        """Traffic leaves it alone meanwhile."""
        self.down.add(daemon)
        wait_until(lambda: self.calling is not daemon, "the call in flight")
        yield daemon
        self.down.remove(daemon)
