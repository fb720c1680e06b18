"""A real redis-server on loopback, with just enough of a client to need no Python package."""

import re
import socket
import subprocess

from support.program import wait_until


class RedisError(Exception):
    pass


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def encode(words):
    words = [word if isinstance(word, bytes) else str(word).encode() for word in words]
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(w), w) for w in words)


def read_reply(stream):
    line = stream.readline()
    kind, rest = line[:1], line[1:-2]
    if kind in (b"-", b""):
        raise RedisError(rest.decode() or "the connection was closed")
    if kind == b"+":
        return rest
    number = int(rest)
    if kind == b":":
        return number
    if number < 0:
        return None
    if kind == b"$":
        return stream.read(number + 2)[:-2]
    return [read_reply(stream) for _ in range(number)]


def as_dict(flat):
    return {key.decode(): value for key, value in zip(flat[::2], flat[1::2], strict=True)}


class RedisServer:
    """Call it with a command's words. It keeps nothing over a restart unless told to SAVE."""

    def __init__(self, folder, *options, program=("redis-server",)):
        folder.mkdir(exist_ok=True)
        self.program = program
        self.folder = folder
        self.options = options
        self.socket_path = folder / "socket"
        self.port = free_port()
        while not self.try_start():
            self.port = free_port()

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}"

    def try_start(self):
        """False if the port is taken. The log tells, since whoever took it may answer too."""
        log = self.folder / "redis.log"
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        options += ["--unixsocket", self.socket_path.name, *self.options]
        with open(log, "w") as out:
            self.process = subprocess.Popen([*self.program, *options], cwd=self.folder, stdout=out)
        ready = re.compile("Ready to accept|Sentinel ID is")
        wait_until(
            lambda: self.process.poll() is not None or ready.search(log.read_text()), "Redis"
        )
        if self.process.poll() is not None:
            assert "already in use" in log.read_text(), log.read_text()
            return False
        with socket.create_connection(("127.0.0.1", self.port)) as connection:
            self.stream = connection.makefile("rwb")
        return True

    def start(self):
        wait_until(self.try_start, "the port of Redis")

    def stop(self):
        self.stream.close()
        self.process.kill()
        self.process.wait()

    def pipeline(self, commands):
        self.stream.write(b"".join(map(encode, commands)))
        self.stream.flush()
        return [read_reply(self.stream) for _ in commands]

    def __call__(self, *words):
        return self.pipeline([words])[0]

    def add(self, stream, field, payloads):
        """Returns the new entries' ids."""
        return self.pipeline([("XADD", stream, "*", field, payload) for payload in payloads])

    def entries(self, stream):
        return [as_dict(fields) for _, fields in self("XRANGE", stream, "-", "+")]
