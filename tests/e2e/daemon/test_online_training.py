"""What training can do offline, a daemon does online."""

import json

import numpy as np
import pytest

from support.traffic import (
    BATCH,
    assert_same_scores,
    make_rows,
    offline_scores,
    train,
    write_csv,
)

ROWS = make_rows(8 * BATCH)
FEATURES = """\
name: shop
features:
  - {name: price, type: number}
  - {name: user, type: id, context: true, hash_size: 50}
  - {name: item, type: id}
  - {name: tags, type: sequence, target: item, max_length: 2}
  - {name: user_x_price, type: cross, of: [user, price], use: wide}
"""
MODELS = {
    "din": "{type: din, dim: 4, hidden: [8], attention: [4], activation: dice, norm_group: 8, "
    "dropout: 0.2}",
    "dlrm": "{type: dlrm, dim: 4, hidden: [8], batch_norm: true, norm_group: 8}",
    "dcn_v2": "{type: dcn_v2, dim: 4, hidden: [8], cross_rank: 2}",
}
TRAINING = f"""\
train:
  batch_size: {BATCH}
  micro_batches: 2
  precision: fp16
  loss_scale: 16777216
  clip_norm: 0.5
  warmup_steps: 3
  embedding_optimizer: {{type: ftrl}}
"""
SAMPLED_FILES, SAMPLED_FEEDBACK = (
    f"--set={section}.negative_sample_rate=0.25" for section in ("data", "feedback")
)


@pytest.mark.parametrize("architecture", MODELS)
def test_a_daemon_takes_the_steps_of_train_through_a_crash(
    serve, clickd_on_each_device, architecture
):
    clickd = clickd_on_each_device
    (clickd.folder / "model.yaml").write_text(
        f"{FEATURES}model: {MODELS[architecture]}\n{TRAINING}"
    )
    rows = make_rows(16 * BATCH)
    offline = train(clickd, rows, "-c", "model.yaml")
    daemon = serve(clickd, "-c", "model.yaml", "--cold-start")
    daemon.learn(rows[: 2 * BATCH])
    daemon.digest()  # commits, while the loss scale is still coming down
    daemon.learn(rows[2 * BATCH : 9 * BATCH])
    daemon.crash_and_restart()
    status = daemon.learn(rows[9 * BATCH :])
    assert daemon.digest() == offline["digest"]
    assert 0 < status["steps_skipped"] == offline["steps_skipped"] < 14
    assert status["loss_scale"] == 2 ** (24 - status["steps_skipped"])
    expected = offline_scores(clickd, "trained", ROWS[:20])
    assert_same_scores(clickd.device, daemon.scores(ROWS[:20]), expected)


def test_a_served_feature_has_its_fixed_value_and_feedback_its_own(serve, clickd, config):
    fixed = ("-c", config, "--set=features.2.serve_as=7")
    daemon = serve(clickd, *fixed, "--cold-start")
    daemon.learn(ROWS)
    assert daemon.digest() == train(clickd, ROWS, "-c", config)["digest"]
    expected = offline_scores(clickd, "trained", [row | {"item": 7} for row in ROWS[:9]])
    without = [{k: v for k, v in row.items() if k != "item"} for row in ROWS[:9]]
    assert np.array_equal(daemon.scores(ROWS[:9]), expected)
    assert np.array_equal(daemon.scores(without), expected)
    assert np.array_equal(offline_scores(clickd, "saved", without), expected)
    assert 'absent_features_total{feature="item"}' not in daemon.http("/metrics")[1]


def test_another_served_value_comes_by_a_load_and_not_by_a_restart(daemon, clickd, checkpoint):
    change = "--set=features.item.serve_as=7"
    daemon.stop()
    assert "`clickd load`" in clickd.error(*daemon.serve_words(change), status=2)
    daemon.start()
    daemon.command("load", checkpoint, change)
    expected = offline_scores(clickd, checkpoint, [row | {"item": 7} for row in ROWS[:9]])
    assert np.array_equal(daemon.scores(ROWS[:9]), expected)


def test_feedback_keeps_the_sample_rate_that_it_came_under(serve, clickd, config):
    half = len(ROWS) // 2
    weighted = [
        row | {"weight": 4 if number < half and not row["label"] else 1}
        for number, row in enumerate(ROWS)
    ]
    daemon = serve(clickd, "-c", config, "--cold-start", SAMPLED_FEEDBACK)
    daemon.command("pause")
    daemon.send(ROWS[:half])
    daemon.crash_and_restart("-c", config, "--cold-start")
    daemon.command("resume")
    daemon.learn(ROWS[half:])
    expected = train(clickd, weighted, "-c", config, "--set=data.weight=weight")
    assert daemon.digest() == expected["digest"]


@pytest.mark.parametrize(
    "rates",
    [
        [SAMPLED_FILES],
        [SAMPLED_FEEDBACK],
        [SAMPLED_FILES, SAMPLED_FEEDBACK],
        [SAMPLED_FILES, "--set=feedback.negative_sample_rate=0.125"],
    ],
)
def test_fed_files_are_corrected_for_sampling_once(serve, clickd, config, rates):
    daemon = serve(clickd, "-c", config, "--cold-start", *rates)
    feed = ("feed", write_csv(clickd.folder / "a.csv", ROWS), "--server", daemon.address)
    assert "negative_sample_rate=1; if they are sampled alike" in clickd.error(*feed, status=2)
    clickd.run(*feed, SAMPLED_FILES)
    daemon.wait_for(backlog=0)
    assert daemon.digest() == train(clickd, ROWS, "-c", config, SAMPLED_FILES)["digest"]


def test_a_daemon_starts_from_a_checkpoint_that_lacks_a_feature(serve, clickd, config, checkpoint):
    more = config.read_text().replace("features:\n", "features:\n  - {name: shop, type: id}\n")
    (clickd.folder / "more.yaml").write_text(more)
    rows = [row | {"shop": row["label"]} for row in ROWS]
    daemon = serve(clickd, "-c", "more.yaml", "--from", checkpoint)
    assert "lacks the feature shop" in daemon.log
    assert np.array_equal(daemon.scores(rows), offline_scores(clickd, checkpoint, ROWS))
    daemon.learn(rows)
    daemon.restart()
    assert daemon.digest() == train(clickd, rows, "-c", "more.yaml", "--from", checkpoint)["digest"]


def test_a_load_adds_features_that_are_given_by_set(daemon, clickd, checkpoint):
    features = clickd.json("inspect", checkpoint)["settings"]["features"]
    more = "--set=features=" + json.dumps([{"name": "shop", "type": "id"}, *features])
    rows = [row | {"shop": row["label"]} for row in ROWS]
    daemon.command("load", checkpoint, more)
    daemon.learn(rows)
    daemon.restart()
    assert daemon.digest() == train(clickd, rows, more, "--from", checkpoint)["digest"]


@pytest.fixture
def fragile(serve, clickd, config):
    """Each cross layer multiplies by the raw price once more."""
    settings = ("features.0.transform=none", "model.type=dcn_v2", "model.cross_layers=3")
    return serve(clickd, "--cold-start", "-c", config, *(f"--set={each}" for each in settings))


OVERFLOWING = [row | {"price": 1e15} for row in ROWS[:BATCH]]


def test_steps_that_keep_being_dropped_show_as_a_problem(fragile):
    status = fragile.learn(3 * OVERFLOWING)
    assert (status["step"], status["examples_skipped"]) == (0, 3 * BATCH)
    assert "the last 3 steps were dropped" in status["problems"][0]
    assert fragile.learn(ROWS[:BATCH])["problems"] == []


def test_lasting_divergence_halts_learning_and_keeps_weights_and_feedback(fragile):
    fragile.learn(ROWS[:BATCH])
    digest, scores = fragile.digest(), fragile.scores(ROWS[:5])
    fragile.send(102 * OVERFLOWING)
    fragile.send(ROWS[:BATCH])
    status = fragile.wait_for(learning="halted", steps_skipped=100)
    assert "`clickd resume` tries again" in status["problems"][0]
    assert status["problems"][0].endswith("which drops that feedback")
    assert fragile.digest() == digest
    assert np.array_equal(fragile.scores(ROWS[:5]), scores)
    assert fragile.status()["backlog"] == 3 * BATCH
    fragile.command("resume")
    status = fragile.wait_for(backlog=0)
    assert (status["learning"], status["step"], status["steps_skipped"]) == ("running", 2, 102)


def test_a_catch_up_crosses_a_past_divergence_but_must_not_end_in_one(fragile):
    fragile.learn(ROWS[:BATCH])
    fragile.command("save", "snapshot")
    fragile.send(102 * OVERFLOWING)
    fragile.wait_for(learning="halted")
    refusal = fragile.command_error("load", "snapshot", "--catch-up", "--force")
    assert "100 steps in a row were not finite" in refusal
    fragile.command("resume")
    fragile.learn(ROWS[:BATCH])
    digest = fragile.digest()
    fragile.command("load", "snapshot", "--catch-up", "--force")
    assert fragile.digest() == digest
