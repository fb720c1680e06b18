"""What a fleet of format 1 stored opens in this build. tests/fixtures/make_fleet.py made it."""

import json
import subprocess
import tarfile

import pytest

from support.checkpoint import read_manifest
from support.daemon import Daemon
from support.fleet import QUICK, wait_for_link
from support.program import ROOT
from support.redis_server import RedisServer
from support.traffic import make_rows, offline_digest

FIXTURES = ROOT / "tests" / "fixtures"
KNOWN = json.loads((FIXTURES / "fleet-1.json").read_text())


@pytest.fixture
def restored(tmp_path):
    with tarfile.open(FIXTURES / "fleet-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    redis = RedisServer(tmp_path)
    yield redis
    redis.stop()


def assert_known_scores(daemon):
    assert daemon.scores(KNOWN["rows"]) == pytest.approx(KNOWN["scores"], abs=1e-6)


def assert_learned_the_backlog(daemon):
    assert daemon.digest() == offline_digest(daemon, "snapshot", make_rows(64)[32:])


def test_a_new_replica_reads_redis_and_an_old_one_its_folder(restored, serve, clickd):
    new = serve(clickd, "--replica", "--redis", restored.url, *QUICK, state="new")
    wait_for_link(new)
    assert_known_scores(new)
    nowhere = f"unix://{clickd.folder}/nowhere"
    assert_known_scores(serve(clickd, "--replica", "--redis", nowhere, state="replica"))


def test_the_learner_goes_on_from_its_journal(restored, serve, clickd):
    learner = serve(clickd, "--publish", "--redis", restored.url)
    assert_known_scores(learner)
    assert learner.digest() == read_manifest(clickd.folder / "snapshot")["digest"]
    learner.command("resume")
    learner.wait_for(step=4, examples_accepted=64, redis="connected", redis_gaps=0)
    assert_learned_the_backlog(learner)


def test_a_successor_goes_on_from_the_snapshot(restored, serve, clickd):
    successor = serve(
        clickd, "--from", "snapshot", "--publish", "--redis", restored.url, state="new"
    )
    successor.wait_for(step=4, backlog=0, redis_gaps=0)
    assert_learned_the_backlog(successor)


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
