"""What the ad servers of ops/examples must do, in whichever language."""

import subprocess

import numpy as np

from support.impressions import LONG_WINDOW, close_windows
from support.program import ROOT
from support.traffic import offline_scores, train

EXAMPLES = ROOT / "ops" / "examples"
VISITOR = {"user": "u-1842", "interests": ["cycling", "coffee"]}
ADS = [VISITOR | {"ad": ad, "price": price} for ad, price in ((101, 24.5), (102, 899), (103, 3.2))]


def check_page_view(clickd, serve, *command):
    """The model prefers the ad with the lowest bid, so only its scores can make that one win."""
    rows = [ad | {"label": int(ad["ad"] == 103)} for ad in ADS] * 100
    train(clickd, rows, "-c", EXAMPLES / "ads.yaml", "--set=train.batch_size=1")
    daemon = serve(clickd, "--from", "trained", LONG_WINDOW)
    output = subprocess.check_output(
        [*command, daemon.address], cwd=clickd.folder, env=clickd.environment, text=True
    )

    *scored, shown, clicked = output.splitlines()
    scores = np.array([line.split()[-1] for line in scored], np.float32)
    assert scores.tolist() == offline_scores(clickd, "trained", ADS).tolist()
    assert (shown, clicked) == ("ad 103 shown", "ad 103 clicked")
    daemon.wait_for(clicks_joined=1)
    close_windows(daemon)
    daemon.wait_for(examples_learned=1, clicks_learned=1)
    expected = train(clickd, [ADS[2] | {"label": 1}], "--from", "trained", out="expected")
    assert daemon.digest() == expected["digest"]
