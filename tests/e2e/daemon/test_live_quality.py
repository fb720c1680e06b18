"""What online learning earns on traffic whose true rates are known, and how it is shown."""

import itertools

import numpy as np
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from support.impressions import SHORT_WINDOW, show
from support.traffic import BATCH, make_rows, offline_scores, train

ROUNDS, SHOWN, ITEMS, USERS = 72, 1000, 30, 100
LAG = 3  # rounds in a join window


class Audience:
    """Each item's appeal waxes and wanes, through half a cycle in all the rounds."""

    def __init__(self):
        self.chance = np.random.default_rng(5)
        self.phases = np.linspace(0, 2 * np.pi, ITEMS, endpoint=False)
        self.keenness = self.chance.normal(0, 0.5, USERS)

    def draw(self, round_number, count=SHOWN):
        """Labelled rows, and their true rates."""
        items, users = (
            self.chance.integers(ITEMS, size=count),
            self.chance.integers(USERS, size=count),
        )
        appeal = np.sin(self.phases[items] + np.pi * round_number / ROUNDS)
        rates = 1 / (1 + np.exp(1.8 - appeal - self.keenness[users]))
        # Each is clicked at its rate, and the total has no noise that could pass for a bias.
        labels = np.diff(np.floor(self.chance.random() + np.cumsum([0, *rates]))).astype(int)
        columns = zip(labels.tolist(), items.tolist(), users.tolist(), strict=True)
        return [dict(label=y, price=1, user=f"u{u}", item=i, tags=[]) for y, i, u in columns], rates


def sample(rows, kept):
    negatives = itertools.count()
    return [row for row in rows if row["label"] or next(negatives) * kept % 1 == 0]


def normalized_entropy(rates, scores):
    def loss(p):
        return -np.mean(rates * np.log(p) + (1 - rates) * np.log(1 - p))

    return loss(np.asarray(scores, float)) / loss(rates.mean())


def send_after_the_window(daemon, sent):
    """The short window closes at once, so the wait for it is made up here."""
    if len(sent) > LAG:
        show(daemon, sent[-1 - LAG], (len(sent) - 1 - LAG) * SHOWN)


def has_done_what_it_can(status):
    waits = status["backlog"] < BATCH or status["breaker"] in ("holding", "tripped")
    return waits and status["impressions_waiting"] == 0


@pytest.mark.parametrize("kept", [pytest.param(1, marks=pytest.mark.bulky), 0.25])
def test_learning_beats_the_frozen_checkpoint_and_stays_calibrated(serve, clickd, config, kept):
    audience = Audience()
    train(clickd, audience.draw(0, 20000)[0], "-c", config)
    sampling = f"--set=feedback.negative_sample_rate={kept}"
    daemon = serve(
        clickd, "--from", "trained", SHORT_WINDOW, sampling, "--set=feedback.frozen_share=0.5"
    )
    shown, rates, served, sent = [], [], [], []
    for round_number in range(ROUNDS):
        rows, true_rates = audience.draw(round_number)
        shown, rates, served = shown + rows, [*rates, *true_rates], [*served, *daemon.scores(rows)]
        sent.append(sample(rows, kept))
        send_after_the_window(daemon, sent)
        daemon.wait_for_status(has_done_what_it_can, "the learner")
    rates, served, frozen = (
        np.array(rates),
        np.array(served),
        offline_scores(clickd, "trained", shown),
    )
    assert normalized_entropy(rates, served) < normalized_entropy(rates, frozen) - 0.02
    for stretch in (slice(None), *np.split(np.arange(len(rates)), 2)):
        assert 0.95 < served[stretch].sum() / rates[stretch].sum() < 1.05
    status = daemon.status()
    assert status["breaker_trips"] == 0
    own = {side: figures["normalized_entropy"] for side, figures in status["sample"].items()}
    assert own["learning"] < own["frozen"] - 0.02


def assert_figures(figures, rows, scores):
    labels, weights = [row["label"] for row in rows], [1 if row["label"] else 2 for row in rows]
    loss, rate = (
        log_loss(labels, scores, sample_weight=weights),
        np.average(labels, weights=weights),
    )
    expected = {
        "examples": len(rows),
        "auc": roc_auc_score(labels, scores, sample_weight=weights),
        "logloss": loss,
        "normalized_entropy": loss / log_loss(labels, [rate] * len(rows), sample_weight=weights),
        "calibration": np.average(scores, weights=weights) / rate,
    }
    assert {key: figures[key] for key in expected} == pytest.approx(expected, abs=1e-5)


HALF_KEPT = ("--set=feedback.negative_sample_rate=0.5", "--set=feedback.breaker.enabled=false")


def learn_in_steps(daemon, rows, send):
    """The scores that were served just before each batch was learned."""
    scores = []
    for at in range(0, len(rows), BATCH):
        scores += list(daemon.scores(rows[at : at + BATCH]))
        send(rows[at : at + BATCH], at)
        daemon.wait_for(examples_learned=at + BATCH)
    return scores


@pytest.mark.parametrize("joined", [False, True])
def test_the_figures_are_of_the_latest_examples_and_outlast_a_restart(
    serve, clickd, checkpoint, joined
):
    shares = ("--set=feedback.live_examples=1000", "--set=feedback.frozen_share=0.25")
    daemon = serve(clickd, "--from", checkpoint, SHORT_WINDOW, *HALF_KEPT, *shares)
    rows = make_rows(70 * BATCH)
    send = (
        (lambda part, at: show(daemon, part, at)) if joined else lambda part, _: daemon.send(part)
    )
    scores = learn_in_steps(daemon, rows, send)
    assert (
        0
        <= daemon.metric("clickd_feedback_to_serving_seconds")
        <= daemon.metric("clickd_feedback_to_serving_p99_seconds")
    )
    daemon.restart()
    status = daemon.status()
    assert_figures(status["live"], rows[-1000:], scores[-1000:])
    places = [at for at in range(len(rows)) if at // BATCH % 4 == 0]
    sample = [rows[at] for at in places]
    assert_figures(status["sample"]["learning"], sample, [scores[at] for at in places])
    assert_figures(status["sample"]["frozen"], sample, offline_scores(clickd, checkpoint, sample))
    for side, figures in status["sample"].items():
        for key in ("auc", "logloss", "normalized_entropy", "calibration"):
            shown = daemon.metric(f'clickd_sample_{key}{{model="{side}"}}')
            assert shown == pytest.approx(figures[key], abs=1e-6)


def test_a_backlog_shows_its_age_and_then_its_delay(daemon):
    assert daemon.status()["feedback_to_serving_seconds"] is None
    daemon.admin("Pause")
    daemon.send(make_rows(BATCH))
    waited = daemon.wait_for_status(lambda s: s["backlog_seconds"] > 0.1, "the backlog to age")
    daemon.admin("Resume")
    status = daemon.wait_for(backlog=0, backlog_seconds=0)
    assert status["feedback_to_serving_seconds"] >= waited["backlog_seconds"] - 1e-3
