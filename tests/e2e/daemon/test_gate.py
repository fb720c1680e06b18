"""The quality gate of `clickd load`."""

import shutil

import pytest
from sklearn.metrics import log_loss, roc_auc_score

from support.impressions import SHORT_WINDOW, show
from support.program import Clickd
from support.traffic import BATCH, CONFIG, make_rows, offline_scores, train

HISTORY, RECENT = make_rows(200 * BATCH, seed=11), make_rows(75 * BATCH, seed=12)
NO_BREAKER = "--set=feedback.breaker.enabled=false"


def inverted(rows):
    return [row | {"label": 1 - row["label"]} for row in rows]


@pytest.fixture(scope="module")
def models(tmp_path_factory, config):
    clickd = Clickd(tmp_path_factory.mktemp("models"))
    train(clickd, HISTORY, "-c", config, out="first")
    train(clickd, inverted(HISTORY), "-c", config, out="inverted")
    train(clickd, make_rows(300 * BATCH, seed=13), "-c", config, out="good")
    return clickd.folder


def test_inverted_labels_are_refused_a_good_model_passes_and_force_loads_either(
    serve, clickd_on_each_device, models
):
    daemon = serve(clickd_on_each_device, "--from", models / "first")
    daemon.learn(RECENT)
    before = daemon.predict(RECENT[:9])
    message = daemon.command_error("load", models / "inverted")
    assert f"the quality gate refuses it. On the last {len(RECENT)} examples" in message
    assert f"serving version has logloss {daemon.status()['live']['logloss']:.4f}" in message
    assert daemon.predict(RECENT[:9]) == before
    assert sorted(path.name for path in daemon.state.glob("*-*.mdb")) == [
        "loaded-1.mdb",
        "version-1.mdb",
    ]
    assert daemon.learn(RECENT[:BATCH])["step"] == before.step + 1
    assert daemon.command("load", models / "good")["gate"]["verdict"] == "passed"
    assert daemon.command("load", models / "good", "--force")["gate"]["verdict"] == "passed"
    forced = daemon.command("load", models / "inverted", "--force")
    assert forced["gate"]["verdict"] == "overridden"
    assert daemon.predict(RECENT[:9]).version == forced["version"]


def assert_figures(figures, rows, scores):
    labels = [row["label"] for row in rows]
    assert figures["examples"] == len(rows)
    assert figures["logloss"] == pytest.approx(log_loss(labels, scores), abs=1e-6)
    assert figures["auc"] == pytest.approx(roc_auc_score(labels, scores), abs=1e-6)


def scores_before_learning(clickd, checkpoint, rows):
    train(clickd, rows, "--from", checkpoint, "--scores", "before.txt")
    return [float(line) for line in (clickd.folder / "before.txt").read_text().split()]


@pytest.mark.parametrize("joined", [False, True])
def test_each_side_is_judged_by_its_scores_from_before_learning(serve, clickd, models, joined):
    daemon = serve(clickd, "--from", models / "first", SHORT_WINDOW)
    (show if joined else type(daemon).send)(daemon, RECENT)
    daemon.wait_for(examples_learned=len(RECENT))
    daemon.restart()
    gate = daemon.command("load", models / "good")["gate"]
    serving = scores_before_learning(clickd, models / "first", RECENT)
    assert_figures(gate["serving"], RECENT, serving)
    assert_figures(gate["candidate"], RECENT, offline_scores(clickd, models / "good", RECENT))
    gate = daemon.command("load", models / "first", "--since", "1h", "--force")["gate"]
    assert_figures(gate["candidate"], RECENT, serving)


def test_only_the_latest_examples_count(serve, clickd, models):
    daemon = serve(clickd, "--from", models / "first", "--set=feedback.live_examples=1000")
    daemon.command("pause")
    for rows in (inverted(HISTORY), RECENT[:700], RECENT[700:]):
        daemon.send(rows)
    gate, last = daemon.command("load", models / "good")["gate"], RECENT[-1000:]
    assert_figures(gate["serving"], last, offline_scores(clickd, models / "first", last))


def test_with_few_examples_or_one_label_the_gate_says_that_it_cannot_judge(serve, clickd, models):
    daemon = serve(clickd, "--from", models / "first", NO_BREAKER)
    daemon.send([row | {"label": 0} for row in RECENT[:999]])
    for count in (999, 1000):
        report = daemon.command("load", models / "inverted")
        assert report["gate"] == {"verdict": "too few examples", "examples": count}
        daemon.send([RECENT[0] | {"label": 0}])


def test_feedback_that_was_held_back_or_skipped_does_not_judge(serve, clickd, models):
    daemon = serve(clickd, "--from", models / "first", "--set=feedback.live_examples=1000")
    daemon.learn(RECENT)
    daemon.send([row | {"label": 1} for row in HISTORY])
    daemon.wait_for(learning="halted")
    assert "quality gate refuses" in daemon.command_error("load", models / "inverted")
    daemon.command("resume", "--skip")
    daemon.wait_for(backlog=0)
    gate = daemon.command("load", models / "good")["gate"]
    assert (gate["verdict"], gate["examples"]) == ("passed", 1000)
    assert 0.8 < gate["candidate"]["calibration"] < 1.25


@pytest.mark.parametrize("label", [0, 1])
def test_a_fault_that_piles_up_in_a_pause_does_not_judge(serve, clickd, models, label):
    daemon = serve(clickd, "--from", models / "first", "--set=feedback.live_examples=1000")
    daemon.learn(RECENT)
    daemon.command("pause")
    daemon.send([row | {"label": label} for row in HISTORY])
    assert "quality gate refuses" in daemon.command_error("load", models / "inverted")


def test_a_model_that_can_read_none_of_the_traffic_is_refused(serve, clickd, models):
    (clickd.folder / "other.csv").write_text("label,shop\n1,a\n0,b\n")
    (clickd.folder / "other.yaml").write_text("features: [{name: shop, type: id}]")
    clickd.run("train", "-c", "other.yaml", "other.csv", "--out", "other")
    daemon = serve(clickd, "--from", models / "first")
    daemon.learn(RECENT)
    assert "can read none of the latest examples" in daemon.command_error("load", "other")
    assert daemon.command("load", "other", "--force")["gate"]["verdict"] == "overridden"


def test_the_tolerance_is_a_setting(serve, clickd, models):
    daemon = serve(clickd, "--from", models / "first", "--set=rollout.gate_tolerance=5")
    daemon.learn(RECENT)
    assert daemon.command("load", models / "inverted")["gate"]["verdict"] == "passed"


def test_other_features_and_another_architecture_are_judged_and_loaded(serve, clickd, models):
    other = CONFIG.replace("name: user", "name: shop").replace("deepfm", "dcn_v2")
    (clickd.folder / "other.yaml").write_text(other)
    rows = [row | {"shop": 1} for row in 2 * HISTORY]
    train(clickd, rows, "-c", "other.yaml", out="other")
    train(clickd, inverted(rows), "-c", "other.yaml", out="other-inverted")
    daemon = serve(clickd, "--from", models / "first")
    daemon.learn(RECENT)
    assert "quality gate refuses" in daemon.command_error("load", "other-inverted")
    assert daemon.command("load", "other", "--catch-up")["gate"]["verdict"] == "passed"
    without = [row | {"shop": None} for row in RECENT]
    assert daemon.digest() == train(clickd, without, "--from", "other")["digest"]


def test_a_watched_checkpoint_passes_the_same_gate_and_can_catch_up(serve, clickd, models):
    folder = clickd.folder / "watched"
    folder.mkdir()
    watch = (f"watch={folder}", "watch_every=10ms", "catch_up=true")
    daemon = serve(clickd, "--from", models / "first", *(f"--set=rollout.{key}" for key in watch))
    daemon.learn(RECENT)
    shutil.copytree(models / "inverted", folder / ".draft").rename(folder / "a")
    daemon.wait_for(watch_refusals=1)
    assert "quality gate refuses" in daemon.status()["problems"][0]
    shutil.copytree(models / "good", folder / ".draft").rename(folder / "b")
    daemon.wait_for(watch_loads=1, problems=[])
    assert daemon.digest() == train(clickd, RECENT, "--from", models / "good")["digest"]
