"""Rows that reach a daemon through Redis give the very weights that `clickd train` gives."""

import gzip
import re
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import pytest

from support import wire
from support.program import ROOT, Clickd
from support.traffic import BATCH, continuous, json_event, make_rows, train, write_csv

CRITEO_COLUMNS = [f"I{i}" for i in range(1, 14)] + [f"C{i}" for i in range(1, 27)]
DEFAULT_BATCH = 64

# A cache this large never fills its write buffer, which would call for a commit.
NO_COMMITS = "--set=runtime.cache_size=256MiB"
FREQUENT_COMMITS = "--set=feedback.commit_every=50ms"


@dataclass
class ClickLog:
    name: str
    config: Path
    batch: int
    rows: list
    digest: str

    def serve_words(self, redis):
        return ("-c", self.config, "--cold-start", "--redis", redis.url)


@pytest.fixture(scope="module")
def criteo(real_data, tmp_path_factory):
    path, config = real_data / "criteo" / "train.tsv.gz", ROOT / "ops" / "examples" / "criteo.yaml"
    with gzip.open(path, "rt") as file:
        cells = [line.rstrip("\n").split("\t") for line in file]
    rows = [
        {"label": int(label)} | dict(zip(CRITEO_COLUMNS, features, strict=True))
        for label, *features in cells
    ]
    report = Clickd(tmp_path_factory.mktemp("criteo")).json("train", "-c", config, path, "--out=m")
    assert report["step"] * DEFAULT_BATCH == len(rows) == 24_000
    return ClickLog("criteo", config, DEFAULT_BATCH, rows, report["digest"])


@pytest.fixture
def shop(clickd_on_each_device, config):
    rows = make_rows(60 * BATCH)
    digest = train(clickd_on_each_device, rows, "-c", config)["digest"]
    return ClickLog("shop", config, BATCH, rows, digest)


def by_feed(clickd, redis, log, rows):
    path = write_csv(clickd.folder / "feed.csv", rows)
    report = clickd.json("feed", path, "-c", log.config, "--redis", redis.url)
    assert report["examples"] == len(rows)


def by_json_stream(clickd, redis, log, rows):
    redis.add(f"clickd:{{{log.name}}}:feedback", "json", map(json_event, rows))


def by_json_list(clickd, redis, log, rows):
    redis("RPUSH", f"clickd:{{{log.name}}}:queue", *map(json_event, rows))


def assert_learned_exactly_once(daemon, log):
    status = daemon.wait_for_status(lambda s: s["examples_learned"] >= len(log.rows), "all rows")
    assert status["examples_accepted"] == status["examples_learned"] == len(log.rows)
    assert status["clicks_learned"] == sum(row["label"] for row in log.rows)
    assert (status["events_rejected"], status["redis_gaps"]) == (0, 0)
    assert daemon.digest() == log.digest


def kill_on_the_way(daemon, redis, log, commits):
    """Each part ends inside a batch, and the daemon dies as soon as it has begun to learn it."""
    cuts = [0, *(len(log.rows) * fifth // 5 + 5 for fifth in range(1, 5))]
    roads = (by_feed, by_json_list, by_json_stream, by_feed)
    for road, (start, end) in zip(roads, pairwise(cuts), strict=True):
        road(daemon.clickd, redis, log, log.rows[start:end])
        figure, earlier = "committed_step" if commits else "step", start // log.batch
        daemon.wait_for_status(lambda s, f=figure, step=earlier: s[f] > step, "the next part")
        daemon.crash_and_restart()
        resumed = int(re.search(r"resuming \S+ at step (\d+)", daemon.log)[1])
        assert earlier < resumed < len(log.rows) // log.batch if commits else resumed == 0
        daemon.wait_for(examples_accepted=end)
    by_feed(daemon.clickd, redis, log, log.rows[cuts[-1] :])


@pytest.mark.parametrize("setting", ["threads=1", "threads=2", "cache_size=1MiB"])
def test_the_criteo_file_fed_through_redis(serve, clickd, redis, criteo, real_data, setting):
    daemon = serve(clickd, *criteo.serve_words(redis), f"--set=runtime.{setting}")
    path = real_data / "criteo" / "train.tsv.gz"
    clickd.run("feed", path, "-c", criteo.config, "--redis", redis.url)
    assert_learned_exactly_once(daemon, criteo)


@pytest.mark.parametrize("road", [by_json_stream, by_json_list])
def test_criteo_rows_as_json(serve, clickd, redis, criteo, road):
    daemon = serve(clickd, *criteo.serve_words(redis))
    road(clickd, redis, criteo, criteo.rows)
    assert_learned_exactly_once(daemon, criteo)


@pytest.mark.parametrize("commits", [False, True], ids=["no_commits", "commits"])
def test_criteo_rows_with_kills_on_the_way(serve, clickd, redis, criteo, commits):
    daemon = serve(clickd, *criteo.serve_words(redis), FREQUENT_COMMITS if commits else NO_COMMITS)
    kill_on_the_way(daemon, redis, criteo, commits)
    assert_learned_exactly_once(daemon, criteo)


@pytest.mark.parametrize(
    ("road", "setting"),
    [(by_feed, "threads=1"), (by_json_stream, "threads=4"), (by_json_list, "cache_size=8KiB")],
)
def test_made_up_rows_by_each_road(serve, clickd_on_each_device, redis, shop, road, setting):
    daemon = serve(clickd_on_each_device, *shop.serve_words(redis), f"--set=runtime.{setting}")
    road(daemon.clickd, redis, shop, shop.rows)
    assert_learned_exactly_once(daemon, shop)


@pytest.mark.parametrize("commits", [False, True], ids=["no_commits", "commits"])
def test_made_up_rows_with_kills_on_the_way(serve, clickd_on_each_device, redis, shop, commits):
    settings = [FREQUENT_COMMITS] if commits else []
    daemon = serve(clickd_on_each_device, *shop.serve_words(redis), *settings)
    kill_on_the_way(daemon, redis, shop, commits)
    assert_learned_exactly_once(daemon, shop)


def test_predict_load_on_a_small_cache_changes_no_bit(serve, clickd_on_each_device, redis, shop):
    daemon = serve(clickd_on_each_device, *shop.serve_words(redis), "--set=runtime.cache_size=8KiB")
    request = wire.request(shop.rows[::10])
    with continuous(lambda: daemon.call("Predict", request)):
        by_feed(daemon.clickd, redis, shop, shop.rows)
        assert_learned_exactly_once(daemon, shop)


def test_feed_needs_no_redis(serve, clickd_on_each_device, shop):
    daemon = serve(clickd_on_each_device, "-c", shop.config, "--cold-start")
    path = write_csv(daemon.clickd.folder / "feed.csv", shop.rows)
    daemon.clickd.run("feed", path, "--server", daemon.address)
    assert daemon.status()["redis"] == "off"
    assert_learned_exactly_once(daemon, shop)
