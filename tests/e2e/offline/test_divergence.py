"""Training that goes wrong stops with advice, and spoils no checkpoint."""

import pytest
from made_up import HEADER, click_lines, clicks, folder_content, train, training_error
from runs import TRAIN, sets, write_files

RECKLESS = sets(**{"optimizer.lr": 30, "embedding_optimizer.lr": 30})


@pytest.mark.parametrize(("rows", "epochs"), [(20_000, 1), (2000, 200)])
def test_lasting_divergence_stops_with_advice_though_all_is_finite(clickd, rows, epochs):
    message = training_error(clickd, clicks(rows), *RECKLESS, *sets(epochs=epochs))
    assert "diverged at step" in message
    assert "lower the learning rates" in message


def test_periodic_saves_end_when_the_weights_blow_up(clickd, tmp_path):
    """The rate warms up until it is too high."""
    write_files(tmp_path, rows=40_000, users=50)
    flags = [*RECKLESS, *sets(warmup_steps=6000, checkpoint_every=50)]
    message = clickd.error(*TRAIN, "--out=model", *flags)
    assert message.count("so they are not saved") >= 1
    assert f"model still holds step {clickd.json('inspect', 'model')['step']}" in message
    assert clickd.json("eval", "model", "valid.csv")["logloss"] < 2


@pytest.mark.parametrize("rows", [64, 640], ids=["in its only step", "earlier"])
def test_a_run_that_blows_up_does_not_replace_a_sound_checkpoint(clickd, tmp_path, rows):
    train(clickd, clicks(100))
    before = folder_content(tmp_path / "model")
    words = ["train", "-", "--from=model", "--out=model", *RECKLESS, *sets(batch_size=64)]
    assert "model is as it was" in clickd.error(*words, input=clicks(rows))
    assert folder_content(tmp_path / "model") == before


def test_with_nothing_to_protect_the_weights_are_saved_and_the_cause_named(clickd, tmp_path):
    config = "features: [{name: price, type: number, transform: none}]\nmodel: {hidden: [8]}"
    write_files(tmp_path, config=config)
    (tmp_path / "data.csv").write_text("label,price\n" + "0,1e6\n1,1e6\n0,-1e6\n1,-1e6\n" * 50)
    for _ in range(2):
        done = clickd.run(*TRAIN, "--out=model", "--json")
        assert "`transform: auto` (price holds 1e+06)" in done.stderr


def test_a_model_that_is_certain_and_right_has_not_diverged(clickd, tmp_path):
    write_files(tmp_path)
    (tmp_path / "data.csv").write_text(HEADER + "1,a,,,\n0,b,,,\n" * 8000)
    fast = sets(**{"optimizer.lr": 1, "embedding_optimizer.lr": 5, "checkpoint_every": 400})
    assert clickd.run(*TRAIN, "--out=model", *fast).stderr == ""
    assert clickd.json("eval", "model", "data.csv")["logloss"] < 1e-6


@pytest.mark.parametrize("rows", [2000, 30_000])
def test_data_sorted_by_label_is_not_taken_for_divergence(clickd, tmp_path, rows):
    write_files(tmp_path)
    (tmp_path / "data.csv").write_text(HEADER + "".join(sorted(click_lines(rows))))
    flags = sets(**{"optimizer.lr": 0.1, "checkpoint_every": 70})
    (message,) = clickd.error(*TRAIN, "--out=model", *flags).splitlines()
    assert "sorted by label" in message


def write_rows_that_end_in_noise(folder):
    write_files(folder)
    easy = "1,a,,,\n0,b,,,\n"
    (folder / "data.csv").write_text(HEADER + easy * 7680 + (easy + "0,a,,,\n1,b,,,\n") * 256)
    (folder / "valid.csv").write_text(HEADER + easy)
    return sets(**{"optimizer.lr": 0.02, "batch_size": 128, "checkpoint_every": 50})


def test_last_weights_that_are_refused_are_kept_beside_the_checkpoint(clickd, tmp_path):
    message = clickd.error(*TRAIN, "--out=model/", *write_rows_that_end_in_noise(tmp_path))
    assert "model-suspect; measure them" in message
    assert clickd.json("inspect", "model-suspect")["step"] > clickd.json("inspect", "model")["step"]
    assert clickd.json("eval", "model-suspect", "valid.csv")["auc"] == 1


def test_weights_that_do_well_on_the_validation_data_are_saved(clickd, tmp_path):
    flags = write_rows_that_end_in_noise(tmp_path)
    report = clickd.json(*TRAIN, "--out=model", "--valid=valid.csv", *flags)
    assert report["valid"]["normalized_entropy"] < 1
