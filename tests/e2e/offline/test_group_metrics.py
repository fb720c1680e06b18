"""eval --group, and properties that all metrics keep on any data."""

import math

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from made_up import write_logit_model
from reference_metrics import group_metrics, overall_metrics
from sklearn.metrics import average_precision_score

from support.program import Clickd

HEADER = "user,label,logit,w\n"

# A few logits, for ties; the outer ones score exactly 0 and 1.
LOGITS = st.sampled_from([-200, -1, 0, 1, 200]) | st.floats(-8, 8, width=32)
WEIGHTS = st.sampled_from([0, 0.125, 1, 1000]) | st.floats(2**-10, 2**10, width=32)
ROW = st.tuples(st.sampled_from("abc"), st.integers(0, 1), LOGITS, WEIGHTS)
ROWS = st.lists(ROW, max_size=14).filter(lambda rows: any(weight for *_, weight in rows))
some_examples = settings(max_examples=30, deadline=None, derandomize=True, database=None)


@pytest.fixture(scope="module")
def clickd(tmp_path_factory):
    folder = tmp_path_factory.mktemp("groups")
    write_logit_model(folder / "model")
    return Clickd(folder)


def text(rows):
    return HEADER + "".join(",".join(map(str, row)) + "\n" for row in rows)


def evaluate(clickd, rows, *words):
    flags = ["--group=user", "--set=data.weight=w"]
    return clickd.json("eval", "model", "-", *words, *flags, input=text(rows))


@some_examples
@given(ROWS, st.lists(st.integers(1, 8), min_size=1, max_size=3))
@example([("a", 1, 0, 1)] * 3 + [("b", 1, 1, 2)], [2])
@example([("a", 0, 0, 1)] * 3, [2])
@example([("a", n % 2, n // 5, 1) for n in range(12)], [1, 3, 4, 8, 20])
def test_every_figure_is_the_reference_s(clickd, rows, cuts):
    groups, labels, _, weights = map(np.array, zip(*rows, strict=True))
    scores = clickd.predict("model", "-", input=text(rows))
    expected = overall_metrics(labels, scores, weights) | {"rows_skipped": 0}
    expected |= group_metrics(groups, labels, scores, weights, cuts)
    result = evaluate(clickd, rows, "--k", ",".join(map(str, cuts)))
    assert result == {
        key: x if x is None else pytest.approx(x, rel=1e-7) for key, x in expected.items()
    }
    assert all(0 <= (x or 0) <= 1 for key, x in result.items() if "auc" in key or "@" in key)


@some_examples
@given(ROWS, st.randoms())
def test_rows_in_any_order_over_any_files_give_the_same_digits(clickd, rows, random):
    mixed, split = random.sample(rows, len(rows)), random.randint(0, len(rows))
    (clickd.folder / "rest.csv").write_text(text(mixed[split:]))
    assert evaluate(clickd, mixed[:split], "rest.csv") == evaluate(clickd, rows)


@some_examples
@given(ROWS, ROWS)
def test_figures_of_separate_groups_merge_by_their_counts(clickd, first, second):
    parts = [
        [(f"{n}{g}", y, x, 1) for g, y, x, _ in part] for n, part in enumerate([first, second])
    ]
    a, b, whole = (evaluate(clickd, rows) for rows in [*parts, parts[0] + parts[1]])
    counts = dict.fromkeys(["ndcg@5", "map@10"], "groups_with_a_click")
    for key, count in (counts | {"logloss": "examples", "accuracy": "examples"}).items():
        sums = [(result[key] or 0) * result[count] for result in (a, b, whole)]
        assert sums[0] + sums[1] == pytest.approx(sums[2])


def test_a_ranking_worked_out_by_hand(clickd):
    rows = [("a", 0, 3, 1), ("b", 0, 9, 1), ("a", 1, 2, 1), ("a", 0, 1, 1), ("a", 1, 0, 1)]
    result = evaluate(clickd, rows, "--k=2,4")
    assert (result["groups"], result["groups_with_a_click"], result["gauc"]) == (2, 1, 0.25)
    assert result["ndcg@2"] == pytest.approx(1 / math.log2(3) / (1 + 1 / math.log2(3)))
    assert result["map@2"] == 0.25
    assert result["map@4"] == average_precision_score([0, 1, 0, 1], [3, 2, 1, 0])


def test_a_perfect_ranking_scores_exactly_one(clickd):
    rows = [(n % 7, int(n % 3 > 0), n % 3, 0.1 * n) for n in range(500)]
    result = evaluate(clickd, rows, "--k=1,5,1000")
    assert {x for key, x in result.items() if "auc" in key or "@" in key} == {1}


def test_more_rows_than_memory_holds_give_exact_figures_on_one_thread_and_four(clickd):
    """The groups are copies of ten, so the reference has few to rank."""
    random, rows, copies = np.random.default_rng(1), 70, 2000
    groups, logits = random.integers(10, size=rows), random.integers(-4, 4, rows) / 2
    labels, weights = random.integers(2, size=rows), random.choice([0.5, 1, 3], rows)
    few = list(
        zip(groups.tolist(), labels.tolist(), logits.tolist(), weights.tolist(), strict=True)
    )
    many = [(group + 10 * n, *rest) for group, *rest in few for n in range(copies)]
    one, four = (evaluate(clickd, many, f"--set=runtime.threads={n}") for n in (1, 4))
    assert one == four
    scores = clickd.predict("model", "-", input=text(few))
    expected = overall_metrics(labels, scores, weights)
    for key, x in (expected | group_metrics(groups, labels, scores, weights, [5, 10])).items():
        assert one[key] == (x * copies if isinstance(x, int) else pytest.approx(x, rel=1e-9)), key


def test_a_skipped_row_is_counted_and_changes_no_figure(clickd):
    rows = [("a", 0, 1, 1), ("a", 1, 2, 1), ("b", 1, 0, 1), ("b", 0, 1, 1)]
    bad = [("a", "", 5, 1), ("", 1, 5, 1)]
    result = evaluate(clickd, rows[:1] + bad + rows[1:], "--skip-bad-rows")
    assert result == evaluate(clickd, rows) | {"rows_skipped": 2}


@pytest.mark.parametrize(
    "k", ["0", "5,", ",5", "a", "-1", "2.5", "5;10", "9" * 10, "1," * 16 + "1"]
)
def test_ranks_that_make_no_sense_are_refused(clickd, k):
    message = clickd.error("eval", "model", "-", "--group=user", f"--k={k}", input="", status=2)
    assert "such as 5,10" in message


def test_ranks_need_groups(clickd):
    assert "--k needs --group" in clickd.error("eval", "model", "-", "--k=5", input="", status=2)
