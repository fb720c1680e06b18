"""No run that fails or is stopped costs a model, and no output overwrites an input."""

import shutil
import signal

import pytest
from made_up import HEADER, click_lines, clicks, folder_content
from runs import TRAIN, saved_run, sets, signal_when, start, write_files

PIPED = ["train", "-c", "config.yaml", "-"]
WEIGHED = "--set=data.weight=w"
NOTHING = {
    "a header": (["day.csv"], HEADER),
    "no byte": (["day.csv"], ""),
    "weights of 0": (["day.csv", WEIGHED], "w," + HEADER + "0,1,u,1,1,a\n0,0,v,1,1,a\n" * 40),
    "bad rows": (["day.csv", "--skip-bad-rows"], HEADER + "maybe,u,1,1,a\n" * 3),
    "an empty folder": (["empty"], ""),
    "a folder of empty parts": (["parts"], ""),
    "empty standard input": (["-"], ""),
    "a header on standard input": (["-"], HEADER),
}


@pytest.fixture
def model(clickd, tmp_path):
    write_files(tmp_path)
    clickd.run(*TRAIN, "--out=model", "--scores=scores")
    return tmp_path / "model"


@pytest.mark.parametrize(("words", "text"), NOTHING.values(), ids=NOTHING)
def test_data_with_no_example_fails_and_changes_no_file(clickd, tmp_path, model, words, text):
    (tmp_path / "day.csv").write_text(text)
    (tmp_path / "empty").mkdir()
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/part-0.csv").touch()
    (tmp_path / "report.html").write_text("<p>yesterday")
    before = folder_content(tmp_path)
    for flags in (["--config=config.yaml"], ["--from=model", *sets(checkpoint_every=1)]):
        for out in ("model", "new"):
            clickd.error("train", *words, *flags, "--out", out, "--scores=scores", input=text)
    assert (
        clickd.run("eval", "model", *words, "--report=report.html", input=text, status=1).stdout
        == ""
    )
    assert folder_content(tmp_path) == before


def test_the_message_says_that_the_model_stays(clickd, model):
    message = clickd.error(*PIPED, "--out=model", input=HEADER)
    assert "nothing to learn" in message
    assert "model is as it was" in message
    assert "nothing to measure" in clickd.error("eval", "model", "-", input=HEADER)


@pytest.mark.parametrize(
    "rows",
    [[*click_lines(300), "maybe,u,1,1,\n"], sorted(click_lines(1000))],
    ids=["a bad last row", "sorted by label"],
)
def test_a_failed_run_with_periodic_saves_leaves_the_model_and_the_scores(
    clickd, tmp_path, model, rows
):
    before = folder_content(model), (tmp_path / "scores").read_text()
    words = [*PIPED, "--out=model", "--scores=scores", *sets(checkpoint_every=2)]
    assert "model is as it was" in clickd.error(*words, input=HEADER + "".join(rows))
    assert (folder_content(model), (tmp_path / "scores").read_text()) == before
    assert saved_run(tmp_path / "model.unfinished")["steps"] > 0

    assert "model.unfinished holds an unfinished run" in clickd.error(*words, input=clicks(50))
    report = clickd.json(*words, "--start-over", input=clicks(50))
    assert clickd.json("inspect", "model")["digest"] == report["digest"]
    assert [path.name for path in tmp_path.glob("model*")] == ["model"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("flags", [[], ["--from=model"]], ids=["anew", "from itself"])
def test_a_stopped_run_leaves_the_model_and_resumes(clickd, tmp_path, model, number, flags):
    before, flags = folder_content(model), [*flags, *sets(checkpoint_every=5, seed=2)]
    expected = clickd.json(*TRAIN, *flags, "--out=whole")
    process = start(clickd, *PIPED, *flags, "--out=model/")
    lines = (tmp_path / "data.csv").read_text().splitlines(keepends=True)
    process.stdin.write("".join(lines[:166]) + "\n" * 2**21)  # a reader takes whole buffers
    process.stdin.flush()
    signal_when(
        process, lambda: saved_run(tmp_path / "model.unfinished").get("rows") == 160, number
    )
    assert folder_content(model) == before

    assert clickd.json(*TRAIN, *flags, "--out=model", "--resume") == expected
    assert clickd.json("inspect", "model")["digest"] == expected["digest"]
    assert [path.name for path in tmp_path.glob("model*")] == ["model"]


@pytest.mark.parametrize(
    "flags",
    [["--resume"], ["--valid=valid.csv", "--scores=scores"]],
    ids=["more epochs", "best epochs"],
)
def test_a_signal_in_a_later_epoch_leaves_the_model(clickd, tmp_path, model, flags):
    before = folder_content(model)
    endless = sets(epochs=10**5) + (
        sets(checkpoint_every=30) if "--resume" in flags else sets(patience=10**5)
    )
    process = start(clickd, *TRAIN, "--out=model", *flags, *endless)
    log = signal_when(process, lambda: saved_run(tmp_path / "model.unfinished"), signal.SIGTERM)
    assert "model.unfinished holds step" in log
    assert folder_content(model) == before


def test_a_model_with_the_name_of_the_folder_beside_stays(clickd, tmp_path, model):
    shutil.copytree(model, tmp_path / "model.unfinished")
    before = folder_content(tmp_path)
    assert "rename or remove" in clickd.error(*TRAIN, "--out=model", *sets(checkpoint_every=1))
    assert folder_content(tmp_path) == before


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("data.csv", "would overwrite the data"),
        ("link.html", "would overwrite the data"),
        ("days/day.html", "would overwrite the data"),
        ("days/new.html", "outside days, which is read as data"),
        ("config.yaml", "would overwrite the config"),
        ("model/plots.html", "outside the checkpoint's folder"),
        ("manifest.html", "outside the checkpoint's folder"),
        ("valid.csv", "so it stays"),
    ],
)
def test_no_output_overwrites_an_input(clickd, tmp_path, model, target, cause):
    (tmp_path / "days").mkdir()
    (tmp_path / "days/day.html").write_text(clicks(5))
    (tmp_path / "link.html").symlink_to("data.csv")
    (tmp_path / "manifest.html").symlink_to("model/manifest.json")
    before = folder_content(tmp_path)
    for words in (
        [*TRAIN, "days", "--from=model", "--out=new", "--scores"],
        ["eval", "model", "data.csv", "days", "-c", "config.yaml", "--report"],
    ):
        assert cause in clickd.error(*words, target, status=2)
    assert folder_content(tmp_path) == before
