"""A Redis of the benchmark's own, and the feedback that goes through it."""

import itertools
import shutil
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import redis

from ..workshop import Workshop
from .process import LOOPBACK, Server, free_port, two_cores

STREAM, STAGED = "clickd:{default}:feedback", "staged"
ENTRIES_AT_ONCE = 1000


@dataclass(frozen=True)
class Stream:
    url: str
    client: redis.Redis

    def add(self, entries: Iterable[bytes], encoding: str = "pb", key: str = STREAM) -> None:
        waiting = iter(entries)
        while block := list(itertools.islice(waiting, ENTRIES_AT_ONCE)):
            with self.client.pipeline(transaction=False) as together:
                for entry in block:
                    together.xadd(key, {encoding: entry})
                together.execute()

    def stage(self, entries: Iterable[bytes], encoding: str) -> None:
        """Where no daemon looks, since Python adds entries more slowly than one may learn them."""
        self.add(entries, encoding, STAGED)

    def publish(self) -> None:
        """All that was staged, at once. The stream must have had no entry before."""
        self.client.rename(STAGED, STREAM)


@contextmanager
def redis_stream(workshop: Workshop, folder: Path) -> Iterator[Stream]:
    """Redis runs on the clients' core, and writes nothing to disk."""
    if not shutil.which("redis-server"):
        raise SystemExit("bench: this part needs redis-server on the PATH")
    port = free_port()
    words = ["redis-server", "--bind", LOOPBACK, "--port", str(port), "--dir", str(folder)]
    with Server([*words, "--save", ""], two_cores(workshop)[1], folder / "redis.log") as server:
        server.wait_for_port(port)
        with closing(redis.Redis(LOOPBACK, port, socket_timeout=None)) as client:
            yield Stream(f"redis://{LOOPBACK}:{port}", client)
