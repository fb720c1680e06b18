"""A Redis Cluster of the benchmark's own."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import redis

from ..workshop import Workshop, run
from .process import LOOPBACK, Server, free_port, two_cores

SHARDS = 3


@dataclass(frozen=True)
class Cluster:
    url: str
    servers: list[Server]
    clients: list[redis.Redis]

    def cpu_seconds(self) -> float:
        return sum(server.cpu_seconds() for server in self.servers)

    def used_bytes(self) -> int:
        return sum(int(client.info("memory")["used_memory"]) for client in self.clients)


@contextmanager
def redis_cluster(workshop: Workshop, folder: Path) -> Iterator[Cluster]:
    """All shards run on the clients' core, and keep no data on disk."""
    with ExitStack() as stack:
        ports, servers = [], []
        for shard in range(SHARDS):
            ports.append(free_port())
            words: list[str | int | Path] = ["redis-server", "--bind", LOOPBACK, "--save", ""]
            words += ["--port", ports[-1], "--dir", folder, "--cluster-enabled", "yes"]
            words += ["--cluster-port", free_port(), "--cluster-config-file", f"{shard}.conf"]
            log = folder / f"redis-{shard}.log"
            servers.append(stack.enter_context(Server(words, two_cores(workshop)[1], log)))
            servers[-1].wait_for_port(ports[-1])
        addresses = [f"{LOOPBACK}:{port}" for port in ports]
        run("redis-cli", "--cluster", "create", *addresses, "--cluster-yes")
        clients = [stack.enter_context(closing(redis.Redis(LOOPBACK, port))) for port in ports]
        while any(each.cluster("info")["cluster_state"] != "ok" for each in clients):
            time.sleep(0.1)
        yield Cluster("redis://" + ",".join(addresses), servers, clients)
