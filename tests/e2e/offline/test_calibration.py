"""Wherever training stops, the default model's scores add up to the clicks."""

import gzip

import numpy as np
import pytest

from support.known_rates import CONFIG, FairMarket, Market, write
from support.program import ROOT

pytestmark = pytest.mark.bulky


class Run:
    """Training that stops after each file. Each part goes on exactly where the last one ended."""

    def __init__(self, clickd, config, *settings):
        self.clickd = clickd
        self.start = ["-c", config, *(f"--set={setting}" for setting in settings)]

    def learn(self, path):
        self.clickd.run("train", *self.start, path, "--out=model", "--set=runtime.threads=1")
        self.start = ["--from=model"]


class SimulatedRun(Run):
    def __init__(self, clickd, market, *settings, config=CONFIG):
        (clickd.folder / "config.yaml").write_text(config)
        super().__init__(clickd, "config.yaml", *settings)
        self.market = market
        self.probe = self.market.impressions(5000)
        write(clickd.folder / "probe.csv", self.probe)

    def calibration_after(self, clicks):
        """The probe's mean score over its true rate, after about so many more clicks."""
        examples = self.market.examples(round(clicks / self.market.rate))
        self.learn(write(self.clickd.folder / "part.csv", examples))
        scores = self.clickd.predict("model", "probe.csv", "--set=runtime.threads=1")
        return scores.mean() / self.market.chances(self.probe).mean()

    def stops(self, last):
        """One every 125 clicks, from the 500th on."""
        return [self.calibration_after(clicks) for clicks in [500] + [125] * ((last - 500) // 125)]


def share_within_a_tenth(calibrations):
    return np.mean(np.abs(np.array(calibrations) - 1) <= 0.1)


@pytest.mark.parametrize(("rate", "seeds"), [(0.001, 1), (0.01, 3), (0.1, 5)])
def test_the_mean_score_is_the_true_rate_and_follows_its_doubling(clickd, rate, seeds):
    stops, doubled = [], []
    for seed in range(seeds):
        run = SimulatedRun(clickd, Market(rate, seed))
        stops += run.stops(last=3000)
        run.market.set_rate(2 * rate)
        doubled.append(run.calibration_after(1500))
    assert share_within_a_tenth(stops) >= 0.95, np.round(stops, 2)
    assert share_within_a_tenth(doubled) == 1, doubled


def test_the_trained_weights_alone_would_not_do(clickd):
    run = SimulatedRun(clickd, FairMarket(0.01), "train.average=false")
    assert share_within_a_tenth(run.stops(last=2000)) < 0.8


WITH_HISTORY = CONFIG.replace("site, type: id", "site, type: sequence, target: ad, table: site")


@pytest.mark.parametrize(
    "model",
    [
        "{type: wide_deep, hidden: []}",
        "{type: dlrm}",
        "{type: dcn_v2}",
        "{type: din}",
        "{type: din, activation: dice}",
        "{batch_norm: true}",
        "{dropout: 0.3}",
    ],
)
def test_every_architecture_holds_its_level(clickd, model):
    """In one short run, luck alone could take a sound model 10% off."""
    run = SimulatedRun(clickd, FairMarket(0.01), config=f"{WITH_HISTORY}model: {model}\n")
    stops = [run.calibration_after(clicks) for clicks in [500] + [250] * 6]
    assert share_within_a_tenth(stops) == 1, stops


@pytest.fixture(scope="module")
def kuairand(real_data, tmp_path_factory):
    """A folder with eight parts of 20,000 rows, and the last 60,000."""
    folder = tmp_path_factory.mktemp("kuairand")
    with gzip.open(real_data / "kuairand" / "stream.csv.gz", "rt") as file:
        header, *lines = file
    for part in range(8):
        (folder / f"{part}.csv").write_text(header + "".join(lines[part * 20_000 :][:20_000]))
    (folder / "last.csv").write_text(header + "".join(lines[-60_000:]))
    return folder


def kuairand_stops(clickd, folder, *settings):
    """The figures from the third stop on."""
    run = Run(clickd, ROOT / "ops" / "examples" / "kuairand.yaml", *settings)
    for part in range(8):
        run.learn(folder / f"{part}.csv")
        if part >= 2:
            yield clickd.json("eval", "model", folder / "last.csv", "--set=runtime.threads=1")


DIN = ["model.type=din", "features.tag.type=sequence", "features.tag.target=video_id"]


@pytest.mark.parametrize("settings", [*([f"train.seed={seed}"] for seed in range(1, 6)), DIN])
def test_likes_are_calibrated_at_every_stop(clickd, kuairand, settings):
    stops = kuairand_stops(clickd, kuairand, "data.label=is_like", *settings)
    calibrations = [stop["calibration"] for stop in stops]
    assert 0.85 <= min(calibrations) <= max(calibrations) <= 1.2


@pytest.mark.parametrize("seed", range(1, 6))
def test_comments_are_calibrated_at_every_stop_and_beat_a_constant(clickd, kuairand, seed):
    stops = list(kuairand_stops(clickd, kuairand, "data.label=is_comment", f"train.seed={seed}"))
    calibrations = [stop["calibration"] for stop in stops]
    assert 0.65 <= min(calibrations) <= max(calibrations) <= 1.4
    assert max(stop["normalized_entropy"] for stop in stops) < 1
    assert stops[-1]["normalized_entropy"] < 0.98
