"""A daemon's default model stays calibrated, however rare its clicks and slow its feedback."""

import gzip

import numpy as np
import pytest

from support.known_rates import CONFIG, Market, as_rows, write
from support.program import ROOT

pytestmark = pytest.mark.bulky


def measured(daemon, data):
    daemon.digest()
    return daemon.clickd.json("eval", "saved", data)


@pytest.fixture
def market(clickd, tmp_path):
    """With a `model` of its traffic, and a test.csv."""
    market = Market(0.2)
    (tmp_path / "config.yaml").write_text(CONFIG)
    write(tmp_path / "test.csv", market.examples(20_000))
    data = write(tmp_path / "train.csv", market.examples(6400))
    clickd.run("train", "-c", "config.yaml", data, "--out=model")
    return market


FLUSH_AT_ONCE = "--set=feedback.flush_after=1ms"


def test_events_that_come_one_by_one_teach_as_much_as_when_sent_at_once(serve, clickd, market):
    events = as_rows(market.examples(900))
    slow, quick = (serve(clickd, "--from=model", FLUSH_AT_ONCE, state=name) for name in "sq")
    before = measured(quick, "test.csv")
    quick.learn(events)
    for event in events:
        slow.learn([event])
    assert (quick.status()["step"], slow.status()["step"]) == (115, 1000)
    at_once, one_by_one = measured(quick, "test.csv"), measured(slow, "test.csv")
    assert one_by_one["auc"] > before["auc"]
    assert one_by_one["auc"] == pytest.approx(at_once["auc"], abs=0.001)
    assert one_by_one["calibration"] == pytest.approx(at_once["calibration"], abs=0.02)


@pytest.mark.parametrize("heavy", [1e3, 1e6])
def test_one_heavy_click_neither_sways_the_model_nor_stalls_it(serve, clickd, market, heavy):
    columns = market.examples(1024)
    columns["label"][0] = 1
    results = []
    for weight in (1, heavy):
        daemon = serve(clickd, "--from=model", state=f"weight-{weight}")
        daemon.send(as_rows(columns | {"weight": [weight] + [1.0] * 1023}))
        daemon.wait_for(backlog=0, step=116)
        results.append(measured(daemon, "test.csv"))
    assert results[1]["calibration"] == pytest.approx(results[0]["calibration"], abs=0.02)
    assert results[1]["auc"] == pytest.approx(results[0]["auc"], abs=0.001)


@pytest.mark.parametrize(
    ("label", "low", "high"), [("is_like", 0.85, 1.2), ("is_comment", 0.65, 1.4)]
)
def test_a_daemon_is_calibrated_all_along_kuairands_stream(
    serve, clickd, real_data, label, low, high
):
    with gzip.open(real_data / "kuairand" / "stream.csv.gz", "rt") as file:
        header, *lines = file
    (clickd.folder / "last.csv").write_text(header + "".join(lines[-60_000:]))
    config = ROOT / "ops" / "examples" / "kuairand.yaml"
    daemon = serve(clickd, "-c", config, f"--set=data.label={label}", "--cold-start", FLUSH_AT_ONCE)
    stops = []
    for end in range(20_000, 160_001, 20_000):
        (clickd.folder / "part.csv").write_text(header + "".join(lines[end - 20_000 : end]))
        clickd.run("feed", "part.csv", "--server", daemon.address)
        daemon.wait_for(examples_learned=end)
        if end >= 60_000:
            stops.append(measured(daemon, "last.csv"))
    calibrations = np.array([stop["calibration"] for stop in stops])
    assert low <= calibrations.min() <= calibrations.max() <= high
    assert stops[-1]["normalized_entropy"] < 0.98
