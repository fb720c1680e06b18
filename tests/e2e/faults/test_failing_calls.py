"""One allocation, write, sync or renaming fails: a sample of them, or in the long run each in turn.

Under the sanitizers this also finds what such a failure leaks."""

import random
import shutil
import subprocess
from contextlib import suppress

import grpc
import pytest

from support.impressions import clicks
from support.ledger import RESTLESS, Ledger
from support.program import Clickd
from support.saboteur import LONG, Sabotaged
from support.traffic import json_event, make_rows, write_csv

pytestmark = pytest.mark.timeout(3600 if LONG else 300)

SHUFFLED = ["--set=train.shuffle=true", "--set=train.epochs=2", "--set=train.admit_after=2"]
ANEW = ["--out", "out", "--start-over"]
COMMANDS = {
    "train": ["train", "--from", "model", "a.csv", "--valid", "b.jsonl", *ANEW, *SHUFFLED],
    "eval": ["eval", "model", "a.csv", "b.jsonl", "--group", "item", "--report", "report.html"],
    "init": ["init", "a.csv"],
}


def some_of(count, few, many):
    """Numbers from 1 to the count."""
    return sorted(
        random.Random(count).sample(range(1, count + 1), min(count, many if LONG else few))
    )


@pytest.mark.parametrize(
    ("command", "call"),
    [(name, "allocate") for name in COMMANDS] + [("train", c) for c in ("write", "sync", "rename")],
)
def test_a_command_fails_cleanly_or_gives_its_usual_result(checkpoint, tmp_path, command, call):
    clickd, plain = Sabotaged(tmp_path), Clickd(tmp_path)
    clickd.defaults.append("runtime.threads=1")
    shutil.copytree(checkpoint, tmp_path / "model")
    write_csv(tmp_path / "a.csv", make_rows(40))
    (tmp_path / "b.jsonl").write_text("\n".join(map(json_event, make_rows(9, seed=2))))
    line = clickd.command_line(*COMMANDS[command])

    def run():
        options = {"cwd": tmp_path, "env": clickd.environment, "text": True, "timeout": 100}
        return subprocess.run(line, capture_output=True, **options)

    usual = run()
    assert usual.returncode == 0, usual.stderr
    failures = 0
    for nth in some_of(clickd.count(call, run), few=8, many=10_000):
        clickd.arm("fail", call, nth=nth)
        done = run()
        failures += done.returncode != 0
        if done.returncode == 0:
            assert done.stdout == usual.stdout, nth
        else:
            assert done.returncode in (1, 2), (nth, done.stderr)
            cause = "memory" if call == "allocate" else "Input/output error"
            assert cause in done.stderr.splitlines()[-1], (nth, done.stderr)
        if command == "train" and call != "allocate":
            plain.run("inspect", "out")
    assert failures > 0


def do_everything(ledger):
    daemon, rows = ledger.daemon, make_rows(20)
    for deed in [
        lambda: daemon.predict(rows),
        ledger.send,
        lambda: daemon.call("SendFeedback", clicks(["unknown"])),
        lambda: daemon.post("/v1/predict", '{"features": {"item": 1}}'),
        lambda: daemon.http("/page/figures"),
        daemon.status,
        ledger.reload,
    ]:
        # An HTTP reply that cannot be built is cut off, or has no JSON.
        with suppress(grpc.RpcError, ConnectionError, ValueError):
            deed()


@pytest.mark.parametrize("call", ["allocate", "write", "sync", "rename"])
def test_a_daemon_goes_on_and_ends_on_the_undisturbed_digest(serve, checkpoint, tmp_path, call):
    clickd = Sabotaged(tmp_path)
    daemon = serve(clickd, "--from", checkpoint, *RESTLESS, "--set=runtime.threads=1")
    ledger, strikes = Ledger(daemon, checkpoint), 0
    for nth in some_of(clickd.count(call, lambda: do_everything(ledger)), few=12, many=300):
        clickd.arm("fail", call, nth=nth)
        do_everything(ledger)
        strikes += clickd.disarm()
        # These queue up behind a write that was struck in the background, so it has been logged.
        for deed in (ledger.send, ledger.save) if call == "write" else ():
            with suppress(grpc.RpcError):
                deed()
        # LMDB gives a file up whose last page of a commit could not be written.
        if "restart clickd" in daemon.log:
            assert call == "write"
            daemon.process.terminate()
            assert daemon.process.wait(60) in (0, 1), daemon.log
            daemon.disconnect()
            daemon.start()
        daemon.check_alive()
        assert len(daemon.scores(make_rows(50, seed=nth))) == 50
    assert strikes > 0
    ledger.check_the_end()
