"""The figures of eval and train, against scikit-learn's and against ones worked out by hand."""

import math
from itertools import permutations

import numpy as np
import pytest
from made_up import HEADER, click_lines, clicks, train, write_logit_model
from reference_metrics import overall_metrics
from sklearn.metrics import log_loss

from support.traffic import assert_same_scores


def expected_metrics(labels, scores, weights):
    figures = overall_metrics(np.array(labels), scores, weights)
    return pytest.approx(figures, rel=1e-9)


def evaluate(clickd, rows, *flags):
    """Each row is a label, a logit and perhaps a weight."""
    data = "label,logit,w\n" + "".join(",".join(map(str, [*row, 1][:3])) + "\n" for row in rows)
    model = write_logit_model(clickd.folder / "model")
    return clickd.json("eval", model, "-", *flags, input=data)


@pytest.mark.parametrize("weighted", [False, True])
def test_eval_agrees_with_scikit_learn_on_tied_scores(clickd, weighted):
    random = np.random.default_rng(1)
    logits = random.integers(-8, 8, 2500) / 4
    labels = (random.logistic(size=2500) < logits).astype(int)
    weights = random.choice([0, 0.25, 1, 10], 2500)
    flags = ["--set=data.weight=w"] if weighted else []
    result = evaluate(clickd, zip(labels, logits, weights, strict=True), *flags)
    scores = clickd.predict("model", "-", input="logit\n" + "\n".join(map(str, logits)))
    assert result.pop("rows_skipped") == 0
    assert result == expected_metrics(labels, scores, weights if weighted else np.ones(2500))


def test_train_reports_the_weighted_metrics_of_the_scores_it_writes(clickd, tmp_path):
    lines = click_lines(500)
    weights = np.random.default_rng(1).choice([0, 0.5, 1, 7], 500)
    data = "w," + HEADER + "".join(f"{w},{line}" for w, line in zip(weights, lines, strict=True))
    report = train(clickd, data, "--set=data.weight=w", "--scores", "scores")
    scores = np.loadtxt(tmp_path / "scores", np.float32)
    expected = expected_metrics([int(line[0]) for line in lines], scores, weights)
    assert {key: report[key] for key in expected.expected} == expected


def test_a_score_from_before_learning_is_what_scoring_gave(clickd_on_each_device, tmp_path):
    clickd, batch = clickd_on_each_device, HEADER + "".join(click_lines(48)[32:])
    train(clickd, clicks(32))
    clickd.run("train", "--from", "model", "-", "--out", "next", "--scores", "scores", input=batch)
    before, after = (clickd.run("predict", m, "-", input=batch).stdout for m in ("model", "next"))
    assert_same_scores(clickd.device, (tmp_path / "scores").read_text().split(), before.split())
    assert np.abs(np.array(before.split(), float) - np.array(after.split(), float)).max() > 1e-4


@pytest.mark.parametrize(("label", "calibration"), [(0, None), (1, 0.5)])
def test_with_one_kind_of_label_what_is_undefined_is_null(clickd, label, calibration):
    assert evaluate(clickd, [(label, 0)] * 3) == {
        "examples": 3,
        "auc": None,
        "logloss": pytest.approx(math.log(2)),
        "normalized_entropy": None,
        "calibration": calibration,
        "accuracy": 1 - label,
        "precision": None,
        "recall": 0 if label else None,
        "rows_skipped": 0,
    }


def test_a_tie_counts_half_in_any_order(clickd):
    for rows in permutations([(0, 0), (1, math.log(9)), (1, 0)]):
        assert evaluate(clickd, rows)["auc"] == 0.75


def test_a_sure_score_that_is_wrong_costs_what_it_does_in_scikit_learn(clickd):
    expected = log_loss([0, 1], np.array([1, 0], np.float32))
    assert evaluate(clickd, [(0, 200), (1, -200)])["logloss"] == pytest.approx(expected)
