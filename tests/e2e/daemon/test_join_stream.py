"""A click log that comes as impressions and untidy clicks gives the very weights that
`clickd train` gives on its labelled rows, through outages that outlast the window."""

import csv
import gzip
import signal
import time
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path

import pytest

from support.click_stream import ClickStream, Delivery, ids_counted, join_counts
from support.impressions import SHORT_WINDOW, clicks, json_click
from support.program import ROOT, Clickd
from support.traffic import BATCH, make_rows, write_csv

PARTS, PAUSED_FROM = 6, 4


@dataclass
class Log:
    name: str
    config: Path
    stream: ClickStream
    messages: list  # for each part
    digest: str
    window: float  # seconds; the first to try


def prepare(folder, name, config, stream, window):
    path = write_csv(folder / "labelled.csv", stream.rows)
    report = Clickd(folder).json("train", "-c", config, "--set=data.label=label", path, "--out=m")
    messages = [list(map(stream.message, part)) for part in stream.parts]
    return Log(name, config, stream, messages, report["digest"], window)


@pytest.fixture(scope="module")
def avazu(real_data, tmp_path_factory):
    with gzip.open(real_data / "avazu" / "stream.csv.gz", "rt") as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        row["label"] = int(row.pop("click"))
        del row["id"], row["hour"]
    rows = rows[: len(rows) // 256 * 256]  # whole batches
    config, stream = ROOT / "ops" / "examples" / "avazu.yaml", ClickStream(rows, PARTS, 8)
    return prepare(tmp_path_factory.mktemp("avazu"), "avazu", config, stream, 1)


@pytest.fixture(scope="module")
def shop(config, tmp_path_factory):
    stream = ClickStream(make_rows(100 * BATCH), PARTS, 4)
    return prepare(tmp_path_factory.mktemp("shop"), "shop", config, stream, 0.5)


def by_grpc(daemon, redis, log, part):
    for message in log.messages[part]:
        daemon.call("SendFeedback", message)


def by_stream(daemon, redis, log, part):
    redis.add(f"clickd:{{{log.name}}}:feedback", "pb", log.messages[part])


def by_list(daemon, redis, log, part):
    events = (e for delivery in log.stream.parts[part] for e in log.stream.json_events(delivery))
    redis("RPUSH", f"clickd:{{{log.name}}}:queue", *events)


def send_through_outages(daemon, redis, log, road, window):
    """Returns the longest that the daemon can have run between two messages about one id."""
    totals = list(accumulate(sum(len(d.shown + d.clicked) for d in p) for p in log.stream.parts))
    outages = {
        1: (daemon.kill, daemon.start),
        3: [lambda s=s: daemon.process.send_signal(s) for s in (signal.SIGSTOP, signal.SIGCONT)],
    }
    running = []
    for part, total in enumerate(totals):
        began, send = time.monotonic(), partial(road, daemon, redis, log, part)
        if part == PAUSED_FROM:
            daemon.admin("Pause")
        if part in outages:
            began += sit_out(*outages[part], 1.2 * window, meanwhile=send if redis else None)
        if not (part in outages and redis):
            send()
        daemon.wait_for_status(lambda status, n=total: ids_counted(status) >= n, "the part")
        running.append(time.monotonic() - began)
    return max(map(sum, pairwise(running)))


def sit_out(suspend, wake, seconds, meanwhile):
    """Returns how long the daemon did not run."""
    suspend()
    began = time.monotonic()
    if meanwhile:
        meanwhile()
    time.sleep(max(0, began + seconds - time.monotonic()))
    stood = time.monotonic() - began
    wake()
    return stood


def assert_learned_exactly(daemon, log):
    rows = log.stream.rows
    status = daemon.wait_for(impressions_waiting=0, clicks_waiting=0, backlog=0)
    assert join_counts(status) == log.stream.counts
    assert status["examples_accepted"] == status["examples_learned"] == len(rows)
    assert status["clicks_learned"] == sum(row["label"] for row in rows)
    assert (status["events_rejected"], status["problems"]) == (0, [])
    assert daemon.digest() == log.digest


@pytest.mark.parametrize(
    ("name", "road"),
    [pytest.param("avazu", road, marks=pytest.mark.bulky) for road in (by_grpc, by_stream)]
    + [("shop", by_grpc), ("shop", by_list)],
)
def test_through_a_kill_a_freeze_and_a_pause(request, serve, clickd, name, road):
    """A machine too slow to get clicks in on time starts again with a longer window. A freeze may
    use up a fifth of one."""
    log = request.getfixturevalue(name)
    redis = None if road is by_grpc else request.getfixturevalue("redis")
    words = ("-c", log.config, "--cold-start", *(["--redis", redis.url] if redis else []))
    window = log.window
    while True:
        setting = f"--set=feedback.join_window={round(1000 * window)}ms"
        daemon = serve(clickd, *words, setting, state=f"state-{window}")
        needed = send_through_outages(daemon, redis, log, road, window)
        if needed < 0.75 * window:
            break
        daemon.kill()
        if redis:
            redis("FLUSHALL")
        window = 2 * needed
    paused = daemon.wait_for(impressions_waiting=0, clicks_waiting=0)
    assert paused["learning"] == "paused"
    assert paused["backlog"] >= len(log.stream.rows) // PARTS
    daemon.admin("Resume")
    assert_learned_exactly(daemon, log)


def test_no_window_closes_before_the_backlog_in_redis_is_read(serve, clickd, redis, shop):
    """Empty messages put the parts many reads apart."""
    for part in range(PARTS):
        redis.add("clickd:{shop}:feedback", "pb", 2000 * [b""])
        (by_stream if part < PARTS // 2 else by_list)(None, redis, shop, part)
    daemon = serve(clickd, "-c", shop.config, "--cold-start", "--redis", redis.url, SHORT_WINDOW)
    daemon.wait_for(impressions_labelled=len(shop.stream.rows))
    assert_learned_exactly(daemon, shop)


def test_no_window_closes_while_redis_is_away(serve, clickd, redis, shop):
    """The impressions come by gRPC, and their clicks come back with Redis's snapshot."""
    deliveries = shop.stream.deliveries
    redis("RPUSH", "clickd:{shop}:queue", *(json_click(i) for d in deliveries for i in d.clicked))
    redis.pipeline([["SAVE"], ["DEL", "clickd:{shop}:queue"]])
    daemon = serve(clickd, "-c", shop.config, "--cold-start", "--redis", redis.url, SHORT_WINDOW)
    daemon.wait_for(redis="connected")
    redis.stop()
    daemon.wait_for(redis="disconnected")
    for delivery in deliveries:
        daemon.call("SendFeedback", shop.stream.message(Delivery(delivery.shown)))
    # The join closes what is due in each write to the journal. So each stray click that it counts
    # is a chance that it had, ten windows after the last one.
    for count in (1, 2, 3):
        time.sleep(0.01)
        daemon.call("SendFeedback", clicks([f"stray-{count}"]))
        status = daemon.status()
        assert status["clicks_waiting"] + status["clicks_orphaned"] == count
        assert status["impressions_waiting"] == len(shop.stream.rows)
    redis.start()
    status = daemon.wait_for(impressions_waiting=0, backlog=0)
    assert status["clicks_joined"] == shop.stream.counts["clicks_joined"]
    assert daemon.digest() == shop.digest
