"""What a fleet of format 1 stored opens in this build. tests/fixtures/make_fleet.py made it."""

import json
import subprocess
import tarfile

import pytest

from support.daemon import Daemon
from support.fleet import QUICK, wait_for_link
from support.program import ROOT
from support.redis_server import RedisServer

FIXTURES = ROOT / "tests" / "fixtures"
KNOWN = json.loads((FIXTURES / "fleet-1.json").read_text())


@pytest.fixture
def restored(tmp_path):
    with tarfile.open(FIXTURES / "fleet-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    redis = RedisServer(tmp_path)
    yield redis
    redis.stop()


def assert_scores(daemon, key):
    assert daemon.scores(KNOWN["rows"]) == pytest.approx(KNOWN[key], abs=1e-6)


def test_a_new_replica_reads_redis_and_an_old_one_its_folder(restored, serve, clickd):
    new = serve(clickd, "--replica", "--redis", restored.url, *QUICK, state="new")
    wait_for_link(new)
    assert_scores(new, "scores")
    nowhere = f"unix://{clickd.folder}/nowhere"
    assert_scores(serve(clickd, "--replica", "--redis", nowhere, state="replica"), "scores")


def test_the_learner_goes_on_from_its_journal(restored, serve, clickd):
    learner = serve(clickd, "--publish", "--redis", restored.url)
    learner.command("resume")
    learner.wait_for(step=4, examples_accepted=64, redis="connected", redis_gaps=0)
    assert_scores(learner, "later_scores")


def test_a_successor_goes_on_from_the_snapshot(restored, serve, clickd):
    successor = serve(
        clickd, "--from", "snapshot", "--publish", "--redis", restored.url, state="new"
    )
    successor.wait_for(step=4, backlog=0, redis_gaps=0)
    assert_scores(successor, "later_scores")


def test_a_later_format_is_refused_by_name(restored, clickd):
    description = json.loads(restored("HGET", "clickd:{shop}:head", "description"))
    restored("HSET", "clickd:{shop}:head", "description", json.dumps(description | {"format": 2}))
    words = Daemon(clickd, (), "new").serve_words("--replica", "--redis", restored.url)
    options = {"env": clickd.environment, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(clickd.command_line(*words), **options) as replica:
        try:
            warning = next(line for line in replica.stderr if "warning" in line)
        finally:
            replica.terminate()
    assert "clickd:{shop}:head" in warning and "format 2" in warning
