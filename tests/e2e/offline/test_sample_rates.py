"""A file's negative_sample_rate is stated for that file, or the command asks for it."""

import json

import pytest
from made_up import CONFIG, HEADER, folder_content
from runs import TRAIN, sets, write_files

RATE = "--set=data.negative_sample_rate="
VALID = ["--valid=valid.csv", "--out=new"]


@pytest.fixture(autouse=True)
def model(clickd, tmp_path):
    write_files(tmp_path, config=CONFIG + "data: {negative_sample_rate: 0.25}\n")
    clickd.run(*TRAIN, "--out=model")


def weighed(folder, name, weight):
    """The reference: the same rows, with the correction written out and no rate."""
    lines = (folder / name).read_text().splitlines(keepends=True)[1:]
    rows = (f"{1 if line[0] == '1' else weight},{line}" for line in lines)
    (folder / "weighed.csv").write_text("w," + HEADER + "".join(rows))
    return ["weighed.csv", "--set=data.weight=w", f"{RATE}1"]


@pytest.mark.parametrize(
    ("line", "way"),
    [
        ("eval model valid.csv", "--set data.negative_sample_rate="),
        ("eval model valid.csv -c config.yaml", "--set data.negative_sample_rate="),
        ("eval model valid.csv --skip-bad-rows", "--set data.negative_sample_rate="),
        ("train valid.csv --from model --out model", "--set data.negative_sample_rate="),
        ("train valid.csv --from model --out new --resume", "--set data.negative_sample_rate="),
        ("train data.csv -c config.yaml --valid valid.csv --out new", "--valid-sample-rate="),
        (
            f"train data.csv --from model {RATE}1 --valid valid.csv -o new",
            "--valid-sample-rate=",
        ),
    ],
)
def test_a_rate_of_other_files_is_asked_about(clickd, tmp_path, line, way):
    before = folder_content(tmp_path)
    message = clickd.error(*line.split(), status=2)
    assert all(part in message for part in ("valid.csv: ", f"{way}1;", f"{way}0.25"))
    assert folder_content(tmp_path) == before


@pytest.mark.parametrize(("rate", "weight"), [(1, 1), (0.25, 4), (0.5, 2)])
def test_a_stated_rate_is_applied_once(clickd, tmp_path, rate, weight):
    plain, stated = weighed(tmp_path, "valid.csv", weight), ["valid.csv", f"{RATE}{rate}"]
    expected = clickd.json("eval", "model", *plain)
    assert clickd.json("eval", "model", *stated, "-c", "config.yaml") == expected
    report = clickd.json(*TRAIN, *VALID, f"--valid-sample-rate={rate}")
    assert report["valid"] | {"rows_skipped": 0} == expected
    on = ["train", "--from=model", "--out=next"]
    assert clickd.json(*on, *stated) == clickd.json(*on, *plain)


def test_a_config_states_the_rate_of_the_files_that_it_trains_on(clickd):
    on = ["train", "valid.csv", "--from=model", "--out=next"]
    assert clickd.json(*on, "-c", "config.yaml") == clickd.json(*on, f"{RATE}0.25")


def test_scores_need_no_rate(clickd):
    assert len(clickd.predict("model", "valid.csv")) == 300


def test_a_resumed_run_remembers_both_rates(clickd):
    flags = ["data.csv", "--from=model", "--valid=valid.csv", *sets(patience=9)]
    rates = [f"{RATE}0.25", f"--valid-sample-rate={1 / 3}"]
    clickd.run("train", *flags, *rates, "--out=new")
    resume = ["train", *flags, "--out=new", "--resume", *sets(epochs=2)]
    assert "--valid has changed" in clickd.error(*resume, "--valid-sample-rate=1", status=2)
    assert clickd.json(*resume) == clickd.json(
        "train", *flags, *rates, *sets(epochs=2), "-o", "all"
    )


def test_only_a_row_whose_weight_is_not_final_needs_a_rate(clickd, tmp_path):
    features = {"user": "u", "price": 1, "ad": 1, "tags": []}
    events = [{"label": n % 2, "weight": 3, "features": features} for n in range(40)]
    final = [json.dumps(event | {"weight_is_final": True}) + "\n" for event in events]
    (tmp_path / "final.jsonl").write_text("".join(final))
    (tmp_path / "mixed.jsonl").write_text("".join([*final, json.dumps(events[0])]))
    measured = clickd.json("eval", "model", "final.jsonl")
    assert measured == clickd.json("eval", "model", "final.jsonl", f"{RATE}0.1")
    clickd.run(*TRAIN, "--valid=final.jsonl", "--out=validated")

    words = ["train", "mixed.jsonl", "--from=model", "--out=new", "--resume"]
    for _ in range(2):  # what it saved before that row states no rate either
        assert "is not stated" in clickd.error(*words, *sets(checkpoint_every=1), status=2)
        assert (tmp_path / "new").exists()


@pytest.mark.parametrize("rate", ["0", "1.5", "-1", "nan", "0.5x"])
def test_a_rate_is_a_share(clickd, rate):
    assert "give a share" in clickd.error(*TRAIN, *VALID, f"--valid-sample-rate={rate}", status=2)


@pytest.mark.parametrize("name", ["valid.csv", "valid.jsonl"])
def test_a_file_without_the_model_s_weight_column_is_told_how_to_go_on(clickd, tmp_path, name):
    clickd.run("train", "-c", "config.yaml", *weighed(tmp_path, "data.csv", 4), "--out=new")
    row = {"label": 1, "user": "u", "price": 1, "ad": 1, "tags": []}
    (tmp_path / "valid.jsonl").write_text(json.dumps(row))
    assert "--set data.weight=null" in clickd.error("eval", "new", name)
    assert clickd.json("eval", "new", name, "--set", "data.weight=null")["examples"] > 0
