"""Real Redis servers on loopback that work together: a Cluster, and a primary under a Sentinel."""

from contextlib import suppress

from support.program import wait_until
from support.redis_server import RedisError, RedisServer, free_port

SLOTS = 16384
QUICK_SYNC = ("--repl-diskless-sync-delay", "0")

# A server that a busy machine holds up must not be taken for dead.
PATIENT_MS, HASTY_MS = 30_000, 1500


class TwoPortServer(RedisServer):
    """The option gets a port of its own. Either may be the one that was taken meanwhile."""

    def __init__(self, folder, port_option, *options, **keys):
        self.other_options = (*options, port_option)
        super().__init__(folder, **keys)

    def try_start(self):
        self.second_port = free_port()
        self.options = (*self.other_options, str(self.second_port))
        return super().try_start()


def wait_for_copy(standby):
    wait_until(lambda: b"master_link_status:up" in standby("INFO", "replication"), "a standby")


class Group:
    def __init__(self, folder, program="redis-server"):
        self.folder, self.program, self.servers = folder, program, []

    def add(self, *options, first=(), kind=RedisServer):
        folder = self.folder / f"redis-{len(self.servers)}"
        self.servers.append(kind(folder, *options, program=(self.program, *first)))
        return self.servers[-1]

    def __enter__(self):
        try:
            self.form()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for server in self.servers:
            server.stop()


class Cluster(Group):
    """Three shards. That of the model "shop" has a standby."""

    def add_node(self):
        options = ["--cluster-enabled", "yes", "--cluster-node-timeout", str(PATIENT_MS)]
        options += ["--cluster-replica-validity-factor", "0", *QUICK_SYNC]
        node = self.add("--cluster-port", *options, kind=TwoPortServer)
        node.id = node("CLUSTER", "MYID")
        for other in self.servers[:-1]:
            other("CLUSTER", "MEET", "127.0.0.1", node.port, node.second_port)
        return node

    def form(self):
        self.primaries = [self.add_node() for _ in range(3)]
        for i, node in enumerate(self.primaries):
            node("CLUSTER", "ADDSLOTSRANGE", i * SLOTS // 3, (i + 1) * SLOTS // 3 - 1)
        self.standby = self.add_node()
        self.wait_until_whole(self.servers)
        self.standby("CLUSTER", "REPLICATE", self.owner("{shop}").id)
        wait_for_copy(self.standby)
        self.url = "redis://" + ",".join(f"127.0.0.1:{node.port}" for node in self.primaries)

    def wait_until_whole(self, nodes):
        def whole(node):
            return b"cluster_state:ok" in node("CLUSTER", "INFO") and b"handshake" not in node(
                "CLUSTER", "NODES"
            )

        wait_until(lambda: all(map(whole, nodes)), "the cluster")

    def owner(self, key):
        asked = self.primaries[0]
        slot = asked("CLUSTER", "KEYSLOT", key)
        [port] = [at[1] for low, high, at, *_ in asked("CLUSTER", "SLOTS") if low <= slot <= high]
        return next(node for node in self.servers if node.port == port)

    def __call__(self, command, key, *words):
        return self.owner(key)(command, key, *words)

    def keys(self, pattern):
        return [key.decode() for node in self.primaries for key in node("KEYS", pattern)]

    def fail_over(self):
        """Kills the primary that has the standby, and waits for the others to elect that."""
        lost = self.owner("{shop}")
        lost.stop()
        self.primaries[self.primaries.index(lost)] = self.standby
        for timeout in (HASTY_MS, PATIENT_MS):
            for node in self.primaries:
                node("CONFIG", "SET", "cluster-node-timeout", timeout)
            wait_until(lambda: self.standby("ROLE")[0] == b"master", "the failover")
            wait_until(lambda: self.owner("{shop}") is self.standby, "the new layout")
            self.wait_until_whole(self.primaries)

    def choose_target(self):
        """A primary to move slots to. It gets the highest epoch, or an old claim that is still on
        its way could take a slot back."""
        target = next(node for node in self.primaries if node is not self.owner("{shop}"))

        def leads_everywhere():
            target("CLUSTER", "BUMPEPOCH")
            for node in self.primaries:
                lines = [line.split() for line in node("CLUSTER", "NODES").splitlines()]
                *_, second, first = sorted((int(words[6]), words[0]) for words in lines)
                if first[1] != target.id or first[0] == second[0]:
                    return False
            return True

        wait_until(leads_everywhere, "the epochs")
        return target

    def begin_move(self, key, target):
        """Moves the keys of its slot, which is answered by ASK until the result is called."""
        source = self.owner(key)
        slot = source("CLUSTER", "KEYSLOT", key)
        target("CLUSTER", "SETSLOT", slot, "IMPORTING", source.id)
        source("CLUSTER", "SETSLOT", slot, "MIGRATING", target.id)

        def carry():
            while keys := source("CLUSTER", "GETKEYSINSLOT", slot, 100):
                source("MIGRATE", "127.0.0.1", target.port, "", 0, 60000, "REPLACE", "KEYS", *keys)

        def finish():
            carry()
            for node in [target, *self.primaries]:
                node("CLUSTER", "SETSLOT", slot, "NODE", target.id)

        carry()
        return finish


class Sentinels(Group):
    """A primary named "ads", a standby, and one Sentinel with a password."""

    def form(self):
        self.primary = self.add(*QUICK_SYNC)
        self.standby = self.add("--replicaof", "127.0.0.1", str(self.primary.port))
        wait_for_copy(self.standby)
        config = self.folder / "sentinel.conf"
        config.write_text(
            f"sentinel monitor ads 127.0.0.1 {self.primary.port} 1\n"
            f"sentinel down-after-milliseconds ads {PATIENT_MS}\n"
            f"sentinel failover-timeout ads {PATIENT_MS}\n"
            "requirepass watch\n"
        )
        self.sentinel = self.add(first=(config, "--sentinel"))
        self.sentinel("AUTH", "watch")
        wait_until(lambda: self.sentinel("SENTINEL", "REPLICAS", "ads"), "the Sentinel")
        self.url = f"redis+sentinel://127.0.0.1:{self.sentinel.port}/ads?sentinel_password=watch"

    def fail_over(self):
        """Kills the primary, and tells the Sentinel not to wait for it."""
        self.primary.stop()

        def has_promoted():
            with suppress(RedisError):  # it is at it already, or has yet to hear from the standby
                self.sentinel("SENTINEL", "FAILOVER", "ads")
            _, port = self.sentinel("SENTINEL", "get-master-addr-by-name", "ads")
            return int(port) == self.standby.port

        wait_until(has_promoted, "the failover")
