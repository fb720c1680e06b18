"""What the status page is made of and told. ecosystem/test_status_page.py has it in a browser."""

import http.client
import json
import re
import shutil
from contextlib import closing

import numpy as np
import pytest
from sklearn.calibration import calibration_curve

from support import wire
from support.metrics import parsed_metrics
from support.program import ROOT
from support.redis_server import RedisServer
from support.traffic import BATCH, make_rows, train

ROWS = make_rows(20 * BATCH)
SOURCES = ROOT / "daemon" / "api" / "monitoring" / "page"


def figures(daemon):
    code, text = daemon.http("/page/figures")
    assert code == 200, text
    return json.loads(text)


def test_every_file_of_the_page_is_built_in_and_none_comes_from_elsewhere(daemon):
    for source in SOURCES.iterdir():
        path = "/" if source.name == "index.html" else f"/page/{source.name}"
        assert daemon.http(path) == (200, source.read_text())
        addresses = set(re.findall(r"(?:https?:|[\"'(])//[^\"'\s]*", source.read_text()))
        assert addresses <= {"http://www.w3.org/2000/svg"}  # a name, which nobody fetches
    assert daemon.http("/page/other.js")[0] == 404
    with closing(http.client.HTTPConnection(daemon.http_address)) as connection:
        connection.request("GET", "/")
        assert "default-src 'none'" in connection.getresponse().headers["Content-Security-Policy"]


def test_the_figures_agree_with_the_metrics_and_the_bins_with_scikit_learn(daemon, checkpoint):
    assert figures(daemon)["calibration_bins"] == []
    daemon.predict(ROWS)
    wire.refusal(daemon.predict, [{"price": "x", "colour": 1}])
    daemon.learn(ROWS)
    shown, metrics = figures(daemon), parsed_metrics(daemon)
    calls = shown["traffic"]["calls"]["Predict"]
    assert (sum(calls["buckets"]), calls["errors"], shown["traffic"]["scores"]) == (2, 1, len(ROWS))
    assert shown["traffic"]["ignored_columns"] == [["colour", 1]]
    for tier in ("cache", "buffer", "store"):
        assert shown["cache"]["lookups"][tier] == metrics["clickd_row_lookups_total", tier]
    tags = shown["features"][3]
    for kind in ("values", "missing", "ids", "unknown_ids"):
        assert tags[kind] == metrics[f"clickd_feature_{kind}_total", "tags"]

    train(daemon.clickd, ROWS, "--from", checkpoint, "--scores", "scores.txt")
    labels, scores = [row["label"] for row in ROWS], np.loadtxt(daemon.clickd.folder / "scores.txt")
    expected = calibration_curve(labels, scores, n_bins=10, strategy="quantile")
    bins = [[b[key] for b in shown["calibration_bins"]] for key in ("observed", "predicted")]
    assert np.array(bins) == pytest.approx(np.array(expected), abs=1e-6)


def test_the_latest_rollouts_are_listed_with_their_outcomes(daemon, other_checkpoint):
    first = figures(daemon)
    assert (first["previous_version"], first["rollouts"]) == ("", [])
    for number in range(9):
        wire.refusal(daemon.admin, "Load", path=str(daemon.clickd.folder / f"absent{number}"))
    loaded, back = daemon.command("load", other_checkpoint), daemon.command("rollback")
    rollback, load, *refused = figures(daemon)["rollouts"]
    assert (rollback["action"], rollback["report"]) == ("rollback", back)
    assert (load["action"], load["path"], load["report"]) == ("load", str(other_checkpoint), loaded)
    assert [entry["path"][-1] for entry in refused] == list("87654321")
    assert all(entry["path"] in entry["refusal"] for entry in refused)
    assert figures(daemon)["previous_version"] == loaded["version"]
    daemon.restart()
    assert figures(daemon)["previous_version"] == loaded["version"]


@pytest.mark.skipif(not shutil.which("redis-server"), reason="needs redis-server on the PATH")
def test_no_secret_is_shown_even_when_redis_repeats_its_password(serve, clickd, checkpoint, config):
    redis = RedisServer(clickd.folder, "--rename-command", "AUTH", "")
    try:
        url = f"redis://:secret-word@127.0.0.1:{redis.port}"
        clickd.environment["CLICKD_ADMIN_TOKEN"] = "secret-token"
        daemon = serve(clickd, "--from", checkpoint, "--redis", url, "--admin", "127.0.0.1:0")
        status = daemon.wait_for_status(lambda status: status["problems"], "the refusal of Redis")
        shown = daemon.http("/page/figures")[1]
        fed = clickd.error("feed", "-", "-c", config, "--redis", url, input="")
    finally:
        redis.stop()
    assert "unknown command" in shown and "unknown command" in fed
    assert "secret-" not in shown + fed + daemon.http("/metrics")[1] + daemon.log
    assert f'"{status["admin"]}"' not in shown
