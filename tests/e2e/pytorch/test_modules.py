"""clickd.torch, against the golden files, which were made without it, and against the program."""

import csv
import io
import runpy

import numpy as np
import pandas as pd
import pytest
import torch
from clickd.checkpoint import Checkpoint
from clickd.torch import DIN, DLRM, DCNv2, DeepFM, WideDeep, from_checkpoint, from_config
from offline.golden_cases import (
    CASES,
    GOLDEN,
    SCORE_DATA,
    TRAIN_DATA,
    Golden,
    assert_close,
    assert_tensors_close,
    same_sampling,
)
from pytorch.fitting import encode_as_configured, fit, gradients_of, loss_of

from support.daemon import save_as_started
from support.program import ROOT
from support.traffic import make_rows, offline_scores

FIXTURES = sorted(ROOT.glob("tests/fixtures/checkpoint-*"))
ROUND_TRIPS = {
    "wide_deep-ftrl-ftrl": WideDeep,
    "deepfm-adam-ftrl": DeepFM,
    "din-joint_histories": DIN,
    "dlrm-rmsprop-sgd": DLRM,
    "dcn_v2-adam-rmsprop": DCNv2,
}


Weighing = runpy.run_path(GOLDEN / "reference" / "weighing.py")["Weighing"]


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def first_step_of(start):
    """The model and the batch of which clickd's first step takes the gradient."""
    for name in [name for name in start.dense if name.endswith(".lead")]:
        start.dense[name.removesuffix(".lead")] += start.dense.pop(name)
    model, weighing = from_checkpoint(start), Weighing()
    batch = encode_as_configured(model, rows_of(TRAIN_DATA))[
        : start.settings["train"]["batch_size"]
    ]
    outcomes = zip(batch.labels.bool().tolist(), batch.weights.tolist(), strict=True)
    batch.weights = torch.tensor([weighing.count(*outcome) for outcome in outcomes])
    if start.step == 0 and start.manifest.get("pace", {}).get("began_untrained"):
        clicks, others = (batch.weights[batch.labels == label].sum() + 0.5 for label in (1, 0))
        model.wide.bias.data += (clicks / others).log()
    return model, batch


@pytest.mark.parametrize("case", CASES)
def test_scores_and_gradients_are_the_golden_ones(tmp_path, case):
    golden = Golden.read(case)
    start, train = Checkpoint.read(golden.start().write(tmp_path / "m")), golden.settings["train"]
    scores = from_checkpoint(start).predict(rows_of(SCORE_DATA))
    assert_close(scores, golden.tensors["scores/start"], 1e-6)
    if "dropout" in golden.settings["model"] or "precision" in train:
        return  # PyTorch draws and rounds in its own way
    model, batch = first_step_of(start)
    loss_of(model, batch).backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), train.get("clip_norm", np.inf))
    gradients, expected = gradients_of(model), golden.part("gradient")
    assert_tensors_close({name: gradients[name] for name in expected}, expected, 2e-5)


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
def test_each_format_keeps_its_scores(fixture):
    scores = from_checkpoint(fixture / "model").predict(rows_of(fixture / "rows.csv"))
    assert_close(scores, np.loadtxt(fixture / "scores.txt"), 1e-6)


@pytest.mark.parametrize("case", ROUND_TRIPS)
def test_each_architecture_goes_to_a_daemon_and_back(clickd, serve, tmp_path, case):
    scored = rows_of(SCORE_DATA)
    model = from_config(Golden.read(case).settings)
    assert type(model) is ROUND_TRIPS[case]
    fit(model, rows_of(TRAIN_DATA)[:20])
    model.to_checkpoint().write(tmp_path / "night")
    daemon = serve(clickd, "--from", "night")
    handed_over = clickd.predict("--server", daemon.address, SCORE_DATA)
    assert_close(handed_over, model.predict(scored), 1e-6)

    rate = (
        f"--set=data.negative_sample_rate={model.settings['data'].get('negative_sample_rate', 1)}"
    )
    clickd.run("feed", TRAIN_DATA, "--server", daemon.address, rate)
    daemon.wait_for(step=9)
    digest = daemon.command("save", "day")["digest"]
    model = from_checkpoint(tmp_path / "day")
    learned = clickd.predict("--server", daemon.address, SCORE_DATA)
    assert np.abs(learned - handed_over).max() > 1e-4
    assert_close(model.predict(scored), learned, 1e-6)
    assert model.to_checkpoint().digest() == digest

    fit(model, scored)
    model.to_checkpoint().write(tmp_path / "night", keep_position=True)
    daemon.command("load", "night")
    assert_close(
        clickd.predict("--server", daemon.address, SCORE_DATA), model.predict(scored), 1e-6
    )


@pytest.mark.parametrize("optimizer", ["adam", "ftrl"])
def test_clickd_goes_on_from_the_new_weights_and_the_old_state(clickd, tmp_path, optimizer):
    golden = Golden.read(f"wide_deep-{optimizer}-{optimizer}")
    golden.ten_steps_by(clickd, average=True)
    before, model = Checkpoint.read(tmp_path / "end"), from_checkpoint(tmp_path / "end")
    model.wide.bias.requires_grad = False  # its lead goes too
    fit(model, rows_of(SCORE_DATA))
    after = model.to_checkpoint()
    assert after.rows > before.rows and after.step == before.step
    assert before.dense["wide.bias.lead"].any() and "wide.bias.lead" not in after.dense
    state = "wide.sum" if optimizer == "ftrl" else "wide.exp_avg"
    for name, table in before.tables.items():
        old = np.isin(after.tables[name]["ids"], table["ids"])
        np.testing.assert_equal(after.tables[name][state][old], table[state])
    after.settings["train"].update(warmup_steps=10**9, average=False)
    after.write(tmp_path / "night")
    words = ("train", "--from", "night", "-", "--out", "next", same_sampling(after))
    clickd.run(*words, input=golden.first_batch())
    stepped = dict(from_checkpoint(tmp_path / "next").named_parameters())
    for name, weights in from_checkpoint(tmp_path / "night").named_parameters():
        torch.testing.assert_close(stepped[name], weights, atol=1e-5, rtol=0)


def test_new_rows_start_as_clickds_do(clickd, config, tmp_path):
    rows, model = make_rows(16), from_config(config)
    offline = tmp_path / "rows.jsonl"
    pd.DataFrame(rows).to_json(offline, orient="records", lines=True)
    clickd.run("train", "-c", config, offline, "--out=m", "--set=train.embedding_optimizer.lr=0")
    expected = Checkpoint.read(tmp_path / "m")
    assert model.grow(model.encode(rows)) == expected.rows
    for name, table in model.to_checkpoint().tables.items():
        for part in ("ids", "count", "vector"):
            np.testing.assert_allclose(table[part], expected.tables[name][part], 1e-6)


def test_tables_grow_while_old_losses_live_and_survive_a_state_dict(config):
    model, rows = from_config(config), make_rows(40)
    losses = fit(model, rows[:20])
    losses += fit(model, rows[20:])
    saved, other = io.BytesIO(), from_config(config)
    torch.save(model.state_dict(), saved)
    other.load_state_dict(torch.load(io.BytesIO(saved.getvalue())))
    assert other.to_checkpoint().digest() == model.to_checkpoint().digest()


def test_sparse_gradients_are_the_dense_ones(checkpoint):
    dense, sparse = (from_checkpoint(checkpoint, sparse=flag) for flag in (False, True))
    for model in (dense, sparse):
        loss_of(model, model.encode(make_rows(40))).backward()
    got, expected = (model.table("item").vector.grad for model in (sparse, dense))
    assert got.is_sparse and expected.any()
    torch.testing.assert_close(got.to_dense(), expected)


def test_every_shape_of_rows_scores_as_the_file_does(clickd, checkpoint):
    rows = [*make_rows(30), {"label": 0, "price": None, "user": None, "item": None, "tags": []}]
    model, frame = from_checkpoint(checkpoint), pd.DataFrame(rows)
    expected = offline_scores(clickd, checkpoint, rows)
    shapes = [rows, frame, frame.convert_dtypes(), frame.to_dict("list"), frame.to_records()]
    for shape in [*shapes, pd.read_csv(clickd.folder / "score.csv")]:
        assert_close(model.predict(shape), expected, 1e-6)
    assert model.predict(frame[:0]).shape == (0,)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"price": [1, "dear"]}, "column price: row 1"),
        ({"price": [np.inf, 1]}, "column price: row 0: inf is not finite"),
        ({"item": [1.0, 2.0**60]}, r"column item: row 1: .* above 2\^53"),
        ({"item": [[1, 2], 3]}, "column item: row 0: has 2 values"),
        ({"label": [1, None]}, "column label: row 1: nan is not a label"),
        ({"user": ["a"]}, "column user has 1 rows"),
    ],
)
def test_a_bad_value_is_named_by_column_and_row(checkpoint, change, cause):
    columns = pd.DataFrame(make_rows(2)).to_dict("list")
    with pytest.raises(ValueError, match=cause):
        from_checkpoint(checkpoint).encode(columns | change)


@pytest.mark.parametrize("path", sorted(ROOT.glob("ops/examples/*.yaml")), ids=lambda p: p.name)
def test_an_example_config_means_what_it_does_to_the_program(clickd, tmp_path, path):
    from_config(path).to_checkpoint().write(tmp_path / "ours")
    flags = ["--set=train.warmup_steps=1000"]
    save_as_started(clickd, "theirs", "-c", path, "--cold-start", *flags)
    ours, theirs = (clickd.json("inspect", name)["settings"] for name in ("ours", "theirs"))
    assert ours == theirs


def test_a_config_may_have_the_sections_of_a_process(config):
    plain = from_config(config).settings
    with config.open("a") as file:
        file.write("server: {shed_after: 1s}\nfleet: {lease: 5s}\nruntime: {device: cpu}\n")
    assert from_config(config).settings == plain
