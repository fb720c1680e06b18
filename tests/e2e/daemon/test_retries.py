"""The program's own clients retry what docs/serving.md calls retryable, and nothing else."""

import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import grpc
import pytest

from support import wire
from support.program import wait_until
from support.redis_server import free_port
from support.traffic import make_rows, write_csv

STREAM = "clickd:{shop}:feedback"
ROWS = make_rows(600)


class FaultyProxy(grpc.GenericRpcHandler):
    """Passes calls on to a daemon, but replaces the first replies to each method by an error."""

    def __init__(self, daemon, code, message="trouble"):
        self.daemon, self.fault, self.calls = daemon, (grpc.StatusCode[code], message), []
        self.server = grpc.server(ThreadPoolExecutor(1), [self])
        self.address = f"127.0.0.1:{self.server.add_insecure_port('127.0.0.1:0')}"

    def __enter__(self):
        self.server.start()
        return self

    def __exit__(self, *_):
        self.server.stop(None).wait()

    def service(self, details):
        def answer(request, context):
            self.calls.append(details.method)
            is_admin = "Admin" in details.method
            channel = self.daemon.admin_channel if is_admin else self.daemon.channel
            reply = channel.unary_unary(details.method)(request, timeout=wire.CALL_SECONDS)
            if self.calls.count(details.method) <= 2:
                context.abort(*self.fault)
            return reply

        return grpc.unary_unary_rpc_method_handler(answer)


@pytest.fixture
def data(clickd):
    clickd.environment["CLICKD_ADMIN_TOKEN"] = "token-for-the-proxy"
    return write_csv(clickd.folder / "rows.csv", ROWS)


def start(clickd, *words):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    line = clickd.command_line(*words)
    return subprocess.Popen(line, cwd=clickd.folder, env=clickd.environment, text=True, **pipes)


@pytest.mark.parametrize("code", ["RESOURCE_EXHAUSTED", "UNAVAILABLE", "CANCELLED"])
def test_passing_faults_cost_no_score_and_nothing_is_learned_twice(daemon, checkpoint, data, code):
    clickd = daemon.clickd
    with FaultyProxy(daemon, code) as proxy:
        server = ("--server", proxy.address)
        assert clickd.predict(data, *server).tolist() == clickd.predict(checkpoint, data).tolist()
        assert clickd.json("feed", data, *server)["examples"] == len(ROWS)
        assert clickd.json("status", *server)["examples_accepted"] == len(ROWS)
        assert "look at its status" in clickd.error("resume", "--skip", *server)
    assert proxy.calls.count("/clickd.v1.Admin/Resume") == 1


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("INVALID_ARGUMENT", "bad"),
        ("FAILED_PRECONDITION", "replaced"),
        ("UNAUTHENTICATED", "who"),
        ("INTERNAL", "broken"),
    ],
)
def test_other_faults_fail_at_once(daemon, data, code, message):
    with FaultyProxy(daemon, code, message) as proxy:
        assert message in daemon.clickd.error("predict", data, "--server", proxy.address)
    assert len(proxy.calls) == 1


def test_nobody_listening_at_the_first_call_is_not_retried(clickd, config, data):
    address = f"127.0.0.1:{free_port()}"
    for words in (
        ["predict", data, "--server", address],
        ["feed", data, "--server", address],
        ["feed", data, "-c", config, "--redis", f"redis://{address}"],
        ["status", "--server", address],
    ):
        assert "retrying" not in clickd.error(*words)


@pytest.mark.bulky
def test_a_hundred_commands_at_once_all_get_their_scores(serve, clickd, checkpoint, data):
    """The daemon stands still until all have started, and then sheds whatever it may."""
    eager = ("--set=server.shed_after=1ms", "--set=runtime.threads=1")
    daemon = serve(clickd, "--from", checkpoint, *eager)
    with ExitStack() as cleanup:
        daemon.process.send_signal(signal.SIGSTOP)
        try:
            words = ("predict", data, "--server", daemon.address)
            clients = [cleanup.enter_context(start(clickd, *words)) for _ in range(100)]
        finally:
            daemon.process.send_signal(signal.SIGCONT)
        results = [client.communicate() for client in clients]
    assert {client.returncode for client in clients} == {0}
    assert {scores for scores, _ in results} == {clickd.run("predict", checkpoint, data).stdout}


@pytest.mark.parametrize(
    ("setting", "cause"), [("maxmemory", "OOM"), ("min-replicas-to-write", "NOREPLICAS")]
)
def test_feed_waits_for_a_redis_that_takes_no_writes(clickd, config, redis, data, setting, cause):
    redis("CONFIG", "SET", setting, 1)
    with start(clickd, "feed", data, "-c", config, "--redis", redis.url) as feed:
        assert cause in feed.stderr.readline()
        redis("CONFIG", "SET", setting, 0)
        assert f"examples: {len(ROWS)}" in feed.communicate()[0]
    messages = [wire.Feedback.FromString(entry["pb"]) for entry in redis.entries(STREAM)]
    assert sum(message.rows for message in messages) == len(ROWS)
    assert len({message.batch_id for message in messages} - {b""}) == len(messages)


def test_feed_goes_on_after_redis_restarts(clickd, config, redis, data):
    with start(clickd, "feed", "-", "-c", config, "--redis", redis.url) as feed:
        wait_until(lambda: b"cmd=ping" in redis("CLIENT", "LIST"), "feed's first call")
        redis.stop()
        feed.stdin.write(data.read_text())
        feed.stdin.close()
        retrying = feed.stderr.readline()
        redis.start()
        assert "retrying" in retrying
        assert f"examples: {len(ROWS)}" in feed.stdout.read()


def test_a_lasting_refusal_by_redis_fails_at_once(clickd, config, redis, data):
    redis("SET", STREAM, "no stream")
    message = clickd.error("feed", data, "-c", config, "--redis", redis.url)
    assert "WRONGTYPE" in message
    assert "retrying" not in message
