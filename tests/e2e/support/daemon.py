"""A running `clickd serve`, as its clients and operators see it."""

import http.client
import json
import os
import signal
import subprocess
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from support import wire
from support.program import wait_until

ANY_PORTS = ("--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")

# No clock closes a batch or commits, unless a test asks for it.
NO_CLOCKS = ("--set=feedback.flush_after=never", "--set=feedback.commit_every=1h")


def http_get(address, path):
    """The status code and the body."""
    with closing(http.client.HTTPConnection(address)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()


class Daemon:
    def __init__(self, clickd, words, state):
        self.clickd = clickd
        self.words = words
        self.state = clickd.folder / state
        self.log_path = clickd.folder / f"{self.state.name}.log"
        self.process = None
        self.channels = []

    def serve_words(self, *words):
        ports = ANY_PORTS[:2] if "--http" in words else ANY_PORTS
        return ("serve", "--state", self.state, *ports, *NO_CLOCKS, *words)

    def start(self, *words, seconds=120):
        """With the given arguments from now on, or else with those of the last start."""
        self.words = words or self.words
        command = self.clickd.command_line(*self.serve_words(*self.words))
        with open(self.log_path, "w") as log:
            self.process = subprocess.Popen(
                command, cwd=self.clickd.folder, env=self.clickd.environment, stderr=log
            )
        wait_until(
            lambda: self.check_alive() and "serving " in self.log, "the daemon's start", seconds
        )
        status = wait_until(self.try_status, "the admin socket")
        self.address, self.http_address = status["listen"], status["http"]
        self.connect()

    def check_alive(self):
        assert self.process.poll() is None, f"exit status {self.process.returncode}: {self.log}"
        return True

    def try_status(self):
        self.check_alive()
        command = self.clickd.command_line("status", "--state", self.state, "--json")
        done = subprocess.run(command, env=self.clickd.environment, capture_output=True)
        return done.returncode == 0 and json.loads(done.stdout)

    def connect(self):
        """The admin socket goes by a descriptor, since its path may be too long for an address."""
        self.descriptor = os.open(self.state, os.O_RDONLY)
        self.channel = wire.open_channel(self.address)
        self.admin_channel = wire.open_channel(f"unix:/proc/self/fd/{self.descriptor}/admin.sock")
        self.channels = [self.channel, self.admin_channel]

    def end(self, signal_number):
        self.process.send_signal(signal_number)
        try:
            return self.process.wait(wire.CALL_SECONDS)
        finally:
            self.process.kill()
            self.process = None
            self.disconnect()

    def disconnect(self):
        if self.channels:
            os.close(self.descriptor)
        while self.channels:
            self.channels.pop().close()

    def stop(self, status=0):
        assert self.end(signal.SIGTERM) == status, self.log

    def kill(self):
        assert self.end(signal.SIGKILL) == -signal.SIGKILL, self.log

    def restart(self, *words):
        self.stop()
        self.start(*words)

    def crash_and_restart(self, *words):
        self.kill()
        self.start(*words)

    @property
    def log(self):
        """Since the last start."""
        return self.log_path.read_text()

    def descriptors(self):
        """What each is open on. Every connection has a name of its own."""
        names = []
        for link in Path(f"/proc/{self.process.pid}/fd").iterdir():
            with suppress(FileNotFoundError):
                names.append(os.readlink(link))
        return names

    def command(self, *words):
        """The report of an operator's command."""
        return self.clickd.json(*words, "--state", self.state)

    def command_error(self, *words, status=1):
        return self.clickd.error(*words, "--state", self.state, status=status)

    def admin(self, name, **fields):
        """The same reports over gRPC, which spares a process for each."""
        request = wire.MESSAGES[f"clickd.v1.{name}Request"](**fields)
        call = wire.method(self.admin_channel, f"clickd.v1.Admin/{name}")
        return json.loads(call(request, timeout=wire.CALL_SECONDS).json)

    def status(self):
        return self.admin("Status")

    def digest(self):
        return self.admin("Save", path=str(self.clickd.folder / "saved"))["digest"]

    def wait_for_status(self, wanted, what):
        def matching():
            status = self.check_alive() and self.status()
            return wanted(status) and status

        try:
            return wait_until(matching, what)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.status()}\n{self.log}") from None

    def wait_for(self, **figures):
        """Returns the first status that shows these values."""
        return self.wait_for_status(lambda status: figures.items() <= status.items(), figures)

    def call(self, name, message):
        call = wire.method(self.channel, f"clickd.v1.Predictor/{name}")
        return call(message, timeout=wire.CALL_SECONDS)

    def predict(self, rows):
        return self.call("Predict", wire.request(rows))

    def scores(self, rows):
        return np.array(self.predict(rows).scores, np.float32)

    def send(self, rows, **fields):
        return self.call("SendFeedback", wire.feedback(rows, **fields))

    def learn(self, rows):
        """Sends whole batches, and returns the status once they are learned."""
        self.send(rows)
        return self.wait_for(backlog=0)

    def http(self, path):
        return http_get(self.http_address, path)

    def post(self, path, body, **headers):
        """The status code and the JSON of the reply."""
        with closing(http.client.HTTPConnection(self.http_address)) as connection:
            connection.request("POST", path, body.encode(), headers)
            response = connection.getresponse()
            return response.status, json.loads(response.read())

    def metric(self, name):
        """By the name and labels as /metrics writes them."""
        lines = self.http("/metrics")[1].splitlines()
        return float(dict(line.rsplit(" ", 1) for line in lines)[name])


def save_as_started(clickd, out, *words):
    """The model of `serve WORDS`, before any step; `train` saves only what has learned something.
    Returns the report of the save."""
    daemon = Daemon(clickd, words, f"state-of-{out}")
    daemon.start()
    try:
        return daemon.command("save", out)
    finally:
        daemon.stop()
