"""`runtime.precision`: scores in bf16 and int8, while the weights change at every step."""

import numpy as np
import pytest

from support import wire
from support.traffic import BATCH, CONFIG, assert_same_scores, make_rows, train, write_csv

WIDE_ENOUGH = CONFIG.replace("dim: 4, hidden: [8]", "dim: 32, hidden: [48, 32]").replace(
    "user, type: id", "user, type: id, context: true"
)
ROWS = make_rows(6 * BATCH, seed=5)
CANDIDATES = [row | {"user": ROWS[0]["user"]} for row in ROWS[:20]]


def ad_request():
    candidates = [{key: row[key] for key in ("price", "item", "tags")} for row in CANDIDATES]
    return wire.request(candidates, context=wire.columns([{"user": ROWS[0]["user"]}]))


def start(serve, clickd, precision):
    (clickd.folder / "wide.yaml").write_text(WIDE_ENOUGH)
    setting = f"--set=runtime.precision={precision}"
    return serve(clickd, "--cold-start", "-c", "wide.yaml", setting, state=precision)


@pytest.mark.parametrize("precision", ["bf16", "int8"])
def test_each_step_serves_its_own_weights_and_learns_as_fp32_does(
    serve, clickd_on_each_device, precision
):
    clickd = clickd_on_each_device
    daemon = start(serve, clickd, precision)
    data = write_csv(clickd.folder / "candidates.csv", CANDIDATES)
    for at in range(0, len(ROWS), 2 * BATCH):
        device = daemon.learn(ROWS[at : at + 2 * BATCH])["device"]
        served = daemon.call("Predict", ad_request()).scores
        assert daemon.digest() == train(clickd, ROWS[: at + 2 * BATCH], "-c", "wide.yaml")["digest"]
        lower = clickd.predict("saved", data, f"--set=runtime.precision={precision}")
        assert_same_scores(device, served, lower)
        assert 0 < np.abs(np.array(served) - clickd.predict("saved", data)).max() < 0.003
    assert ("scores in bf16" in daemon.log) == (device == "cuda" and precision == "int8")
