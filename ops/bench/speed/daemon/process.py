"""Servers as child processes, on loopback ports."""

import os
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ..workshop import Workshop, pinned

LOOPBACK = "127.0.0.1"
LONGEST_WAIT_SECONDS = 1800
LOOK_EVERY_SECONDS = 0.05


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as probe:
        return int(probe.getsockname()[1])


def two_cores(workshop: Workshop) -> tuple[int, int]:
    """The server's, and that of all that talks to it."""
    if len(workshop.cores) < 2:
        raise SystemExit("bench: this part needs one core for the server, and one for its clients")
    return workshop.cores[0], workshop.cores[1]


@contextmanager
def scratch(workshop: Workshop) -> Iterator[Path]:
    """On the work folder's disk, since /tmp may be kept in memory."""
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=workshop.folder) as folder:
        yield Path(folder)


class Server:
    """It runs on its cores from its start, and is killed at the end of a `with`."""

    def __init__(
        self,
        words: Sequence[str | int | Path],
        cores: int | list[int],
        log: Path,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self.command, self.log = [str(word) for word in words], log
        self.started, self.highest_heap = time.monotonic(), 0
        with log.open("w") as output, pinned(*([cores] if isinstance(cores, int) else cores)):
            self.process = subprocess.Popen(
                self.command, stdout=output, stderr=output, env=environment
            )
        threading.Thread(target=self.watch_heap, daemon=True).start()

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()

    def failure(self, what: str) -> SystemExit:
        said = self.log.read_text()[:4000]
        return SystemExit(f"bench: {' '.join(self.command)} {what}:\n{said}")

    def wait_for_port(self, port: int) -> None:
        deadline = time.monotonic() + LONGEST_WAIT_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex((LOOPBACK, port)) == 0:
                    return
            time.sleep(0.005)
        raise self.failure("did not start")

    def stop(self) -> None:
        self.process.terminate()
        if self.process.wait(LONGEST_WAIT_SECONDS) != 0:
            raise self.failure("did not stop cleanly")

    def age(self) -> float:
        return time.monotonic() - self.started

    def cpu_seconds(self) -> float:
        after_name = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(after_name[11]) + int(after_name[12])) / os.sysconf("SC_CLK_TCK")

    def watch_heap(self) -> None:
        """Its anonymous memory, which unlike mapped files the system cannot take back."""
        status = Path(f"/proc/{self.process.pid}/status")
        with suppress(OSError, KeyError):  # it has ended
            while self.process.returncode is None:
                self.highest_heap = max(self.highest_heap, memory_figure(status, "RssAnon"))
                time.sleep(LOOK_EVERY_SECONDS)

    def take_highest_heap(self) -> int:
        """In bytes, since the last time."""
        time.sleep(2 * LOOK_EVERY_SECONDS)
        highest, self.highest_heap = self.highest_heap, 0
        return highest


def memory_figure(path: Path, name: str) -> int:
    """In bytes, from a file of /proc that has lines such as "MemTotal: 1024 kB"."""
    figures = dict(line.split(":", 1) for line in path.read_text().splitlines())
    return int(figures[name].split()[0]) * 1024
