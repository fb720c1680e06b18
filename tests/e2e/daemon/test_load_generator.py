"""The benchmark's load generator hides neither errors nor stalls."""

import json
import signal
import struct
import subprocess
import time
from contextlib import contextmanager

import pytest

from support import wire
from support.program import BUILD, wait_until
from support.traffic import make_rows

PREDICT = "/clickd.v1.Predictor/Predict"
GOOD = wire.request(make_rows(2)).SerializeToString()
MISNAMED = wire.request(make_rows(2), model="another").SerializeToString()


@pytest.fixture
def daemon(serve, clickd, checkpoint):
    """It answers all the calls that pile up in a stall."""
    return serve(clickd, "--from", checkpoint, "--set=server.shed_after=never")


def write_requests(folder, *requests):
    path = folder / "requests"
    path.write_bytes(b"".join(struct.pack("<I", len(each)) + each for each in requests))
    return path


def start(address, requests, *, method=PREDICT, rate=200, seconds=0.5, seed=1, timeout=100):
    words = [BUILD / "clickd-load", address, method, requests, rate, seconds, seed, timeout]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(list(map(str, words)), text=True, **pipes)


def report_of(generator):
    output, errors = generator.communicate()
    assert generator.returncode == 0, errors
    return json.loads(output)


def refusal_of(generator, status):
    output, errors = generator.communicate()
    assert (generator.returncode, output) == (status, "")
    return errors


def wait_for_calls(daemon, count):
    wait_until(lambda: daemon.metric("clickd_scores_total") >= 2 * count, f"{count} calls")


@contextmanager
def stalled_trial(daemon, folder, victim=None, **options):
    """Yields a generator, with the victim or else the generator itself stopped after the first
    calls. A trial that may have had less than a second left by then is made again."""
    while True:
        earlier, began = daemon.metric("clickd_scores_total") / 2, time.monotonic()
        generator = start(daemon.address, write_requests(folder, GOOD), seconds=3, **options)
        wait_for_calls(daemon, earlier + 10)  # a call is counted before it is answered
        stopped = victim or generator
        stopped.send_signal(signal.SIGSTOP)
        try:
            if time.monotonic() - began < 2:
                yield generator
                return
        finally:
            stopped.send_signal(signal.SIGCONT)
        report_of(generator)


def test_every_status_but_ok_is_an_error(daemon, tmp_path):
    report = report_of(start(daemon.address, write_requests(tmp_path, GOOD, GOOD, MISNAMED)))
    answered = daemon.metric("clickd_scores_total") / 2
    assert report["errors"] == report["calls"] - answered
    assert abs(report["errors"] - report["calls"] / 3) < 1
    assert report["errors_by_status"] == {"NOT_FOUND": report["errors"]}

    report = report_of(start(daemon.address, tmp_path / "requests", method="/no.Such/Method"))
    assert report["errors_by_status"] == {"UNIMPLEMENTED": report["calls"]}


def test_the_seed_and_the_rate_decide_the_schedule(daemon, tmp_path):
    requests = write_requests(tmp_path, GOOD)
    generators = [start(daemon.address, requests, rate=800, seed=seed) for seed in (1, 1, 2)]
    first, again, other = (report_of(generator)["calls"] for generator in generators)
    assert first == again != other
    assert 320 < first < 480


def test_a_stall_shows_in_all_the_calls_that_were_due_in_it(daemon, tmp_path):
    with stalled_trial(daemon, tmp_path, daemon.process) as generator:
        time.sleep(1.5)
    report = report_of(generator)
    # A closed loop would have one slow call, which only the maximum shows.
    assert report["errors"] == 0
    assert report["latency_ms"]["p90"] > 750


def test_a_call_that_is_never_answered_is_an_error(daemon, tmp_path):
    with stalled_trial(daemon, tmp_path, daemon.process, timeout=5) as generator:
        report = report_of(generator)
    assert report["errors_by_status"] == {"DEADLINE_EXCEEDED": report["errors"]}
    assert 0 < report["errors"] < report["calls"]
    assert report["latency_ms"]["max"] >= 5000


def test_its_own_delay_counts_and_is_reported(daemon, tmp_path):
    with stalled_trial(daemon, tmp_path) as generator:
        time.sleep(1.5)
    report = report_of(generator)
    assert report["latency_ms"]["p90"] > report["late_ms"]["p90"] > 750


def test_a_signal_ends_the_trial_early_with_a_report(daemon, tmp_path):
    generator = start(daemon.address, write_requests(tmp_path, GOOD), seconds=200)
    wait_for_calls(daemon, 1)
    generator.terminate()
    report = report_of(generator)
    assert (report["calls"], report["errors"]) == (daemon.metric("clickd_scores_total") / 2, 0)
    assert report["seconds"] < 190


def test_it_refuses_an_address_that_is_not_loopback(tmp_path):
    # Without a file, nothing could be sent even if the check were lost.
    assert "not a loopback address" in refusal_of(start("0.0.0.0:1", tmp_path / "none"), 2)


@pytest.mark.parametrize(
    ("content", "reason"), [(b"", "holds no request"), (b"\5\0\0\0abc", "request 0 is cut short")]
)
def test_it_refuses_a_damaged_file(daemon, tmp_path, content, reason):
    (tmp_path / "requests").write_bytes(content)
    assert reason in refusal_of(start(daemon.address, tmp_path / "requests"), 1)
