"""What the sparse formats and counted rows say to a daemon."""

import json
import re

import pytest

from support.program import ROOT

PAGE = (ROOT / "docs/sparse-text.md").read_text()


@pytest.mark.parametrize(
    ("heading", "other_line", "other_request"),
    [
        ("Vowpal Wabbit", "1 |user 3 |words red", {"user": 3, "words": ["red"]}),
        ("libsvm", "-1 95:2", {"entries": {"95": 2}}),
    ],
)
def test_the_manuals_request_has_the_score_of_its_line(
    serve, clickd, heading, other_line, other_request
):
    section = PAGE.split(f"## {heading}\n")[1]
    line, config, request = re.findall(r"```\w*\n(.*?)```", section, re.DOTALL)[:3]
    (clickd.folder / "config.yaml").write_text(config)
    lines = f"{line}{other_line}\n"
    clickd.run("train", "-c", "config.yaml", "-", "--out=model", input=lines * 100)
    daemon = serve(clickd, "--from", "model")
    body = json.dumps({"candidates": [json.loads(request)["features"], other_request]})
    expected = clickd.predict("model", "-", input=lines)
    assert daemon.post("/v1/predict", body)[1]["scores"] == pytest.approx(expected, rel=1e-6)
    assert abs(expected[0] - expected[1]) > 0.01


def test_feeding_counted_rows_learns_what_training_on_them_does(serve, clickd):
    config = "data: {count: shown}\nfeatures: [{name: ad, type: id}]\ntrain: {batch_size: 64}"
    (clickd.folder / "config.yaml").write_text(config)
    (clickd.folder / "rows.csv").write_text("ad,label,shown\na,10,100\nb,0,0\nc,3,540\n")
    expected = clickd.json("train", "-c", "config.yaml", "rows.csv", "--out=model")["digest"]
    daemon = serve(clickd, "-c", "config.yaml", "--cold-start")
    assert clickd.json("feed", "--server", daemon.address, "rows.csv")["examples"] == 640
    daemon.wait_for(step=10)
    assert daemon.digest() == expected
