"""Traffic, feedback and loads for half an hour, in the long run."""

import itertools
import time
from pathlib import Path

import numpy as np
import pytest

from support import wire
from support.impressions import show
from support.saboteur import LONG
from support.traffic import continuous, json_event, make_rows

SECONDS, LOAD_EVERY = 1800, 10


def usage_of(daemon):
    process = Path(f"/proc/{daemon.process.pid}")
    facts = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
    return {
        "heap, KiB": int(facts["RssAnon"].split()[0]),
        "threads": int(facts["Threads"]),
        "descriptors": len(daemon.descriptors()),
        "disk, KiB": sum(path.stat().st_size for path in daemon.state.glob("*.mdb")) // 1024,
    }


@pytest.mark.skipif(not LONG, reason="takes half an hour; `ops/test.sh long` runs it")
@pytest.mark.timeout(SECONDS + 300)
def test_memory_descriptors_and_disk_stay_level(serve, clickd, checkpoint, redis):
    settings = ["journal_size=16MiB", "commit_every=2s", "flush_after=1s", "join_window=2s"]
    words = [f"--set=feedback.{each}" for each in settings]
    daemon = serve(clickd, "--from", checkpoint, "--redis", redis.url, *words)
    turns, samples = itertools.count(), []

    def ad_server():
        turn = next(turns)
        rows = make_rows(50, seed=turn)
        for request in [wire.request(rows)] * 10:
            assert len(daemon.call("Predict", request).scores) == 50
        assert daemon.post("/v1/predict", '{"features": {"item": 1}}')[0] == 200
        show(daemon, rows[:30], first_id=100 * turn)
        daemon.send(rows[30:40], batch_id=b"%d" % turn)
        redis.add("clickd:{shop}:feedback", "json", map(json_event, rows[40:]))
        time.sleep(0.05)

    with continuous(ad_server, threads=1) as clients:
        for due in time.monotonic() + LOAD_EVERY * np.arange(1, SECONDS // LOAD_EVERY + 1):
            time.sleep(max(due - time.monotonic(), 0))
            daemon.admin("Save", path=str(clickd.folder / "latest"))
            daemon.admin("Load", path=str(clickd.folder / "latest"), catch_up=True, force=True)
            assert daemon.http("/metrics")[0] == 200
            samples.append(usage_of(daemon))
            clients.check()
    status = daemon.wait_for(examples_learned=50 * len(clients.replies), problems=[])
    print(f"{11 * len(clients.replies)} requests, {status['examples_learned']} examples")
    grown = []
    for key in samples[0]:
        values = [sample[key] for sample in samples]
        print(f"{key}, by sixths:", *(round(np.median(part)) for part in np.array_split(values, 6)))
        _, middle, last = map(np.median, np.array_split(values, 3))
        grown += [key] * int(last > 1.05 * middle)
    assert grown == []
