"""The speed benchmark's driver must time what the program itself computes."""

import json
import subprocess

import numpy as np
import pytest
from speed import wire, workload
from speed.checkpoint import Checkpoint
from speed.driver import Driver, cache_for
from speed.workshop import Workshop

from support.program import BUILD

ROWS = 2_601  # the tables cannot share them evenly


@pytest.fixture
def workshop(tmp_path):
    return Workshop(BUILD, tmp_path, ROWS, rounds=1, cores=[])


def write_json_lines(path, checkpoint, traffic):
    all_ids = checkpoint.fused("ids")
    with path.open("w") as file:
        for message, row in np.ndindex(len(traffic), traffic.shape.rows):
            own = (message, 0 if traffic.shape.context else row)
            ids = all_ids[np.concatenate([traffic.user[own], traffic.item[message, row]])]
            line = {f"I{i + 1}": value for i, value in enumerate(traffic.numbers[own].tolist())}
            line |= {f"C{i + 1}": value for i, value in enumerate(ids.tolist())}
            if traffic.history.size:
                line["H"] = all_ids[traffic.history[own]].tolist()
            if traffic.shape.labelled:
                line["label"] = int(traffic.labels[message, row])
            print(json.dumps(line), file=file)
    return path


def test_a_made_checkpoint_is_sound_and_has_no_weight_of_zero(clickd, workshop):
    made = workshop.checkpoint(workload.SMALL)
    assert clickd.json("inspect", made.path)["rows"] == sum(made.sizes) == ROWS
    state = ("exp_avg", "exp_avg_sq", "lead")
    weights = [values for name, values in made.dense.items() if not name.endswith(state)]
    for values in (*weights, made.fused("vector"), made.fused("wide")):
        assert np.all(values != 0)
    other = workshop.checkpoint(workload.SMALL, seed=2)
    assert np.array_equal(other.fused("ids"), made.fused("ids"))
    assert not np.any(other.fused("wide") == made.fused("wide"))


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        (workload.SMALL, workload.CANDIDATES),
        (workload.DLRM, workload.SINGLE),
        (workload.DIN, workload.CANDIDATES),
        (workload.DIN.with_context(), workload.AD),
    ],
    ids=lambda value: value.name,
)
def test_its_scores_are_those_of_predict(clickd, workshop, tmp_path, model, shape):
    made = workshop.checkpoint(model)
    traffic, file = workshop.traffic(made, shape, 4)
    expected = clickd.predict(made.path, write_json_lines(tmp_path / "rows.jsonl", made, traffic))
    with Driver(workshop.driver, workshop.store(made), cache_for(ROWS)) as driver:
        timing, scores = driver.with_scores("score", file, 1, 3)
    np.testing.assert_allclose(scores, expected[shape.rows :], rtol=0, atol=1e-6)
    assert np.ptp(scores) > 0.01
    assert (timing.rows, timing.cached, timing.misses) == (3 * shape.rows, ROWS, 0)
    assert 0 < timing.median_seconds < timing.seconds


def test_lanes_give_each_request_its_own_scores(workshop):
    made = workshop.checkpoint(workload.SMALL)
    file = workshop.traffic(made, workload.SINGLE, 40)[1]
    with Driver(workshop.driver, workshop.store(made), cache_for(ROWS)) as driver:
        expected = driver.with_scores("score", file, 3, 37)[1]
        driver.ask("lanes", 3)
        timing, scores = driver.with_scores("score", file, 3, 37)
    assert np.array_equal(scores, expected)
    assert timing.rows == len(set(scores)) == 37


def test_its_steps_are_those_of_train(clickd, workshop, tmp_path):
    made = workshop.checkpoint(workload.SMALL)
    traffic, file = workshop.traffic(made, workload.BATCH, 4)
    rows = write_json_lines(tmp_path / "rows.jsonl", made, traffic)
    clickd.run("train", "--from", made.path, rows, "--out", "trained", "--scores", "scores")
    with Driver(workshop.driver, made.path, "runtime.cache_size=64KiB", preload=False) as driver:
        first = driver.ask("learn", file, 0, 2)
        second, scores = driver.with_scores("learn", file, 2, 2)
        assert driver.ask("commit").commit_seconds > 0
    assert np.array_equal(scores, np.loadtxt(tmp_path / "scores", dtype=np.float32)[first.rows :])
    assert second.commits > 0
    assert Checkpoint(tmp_path / "trained").rows == ROWS


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("score {whole} 1 2", "has 2 messages"),
        ("score {whole} 0 -1", '"-1" is not a count'),
        ("score {cut} 0 1", "message 1 is cut short"),
        ("score {garbled} 0 1", "garbled: message 0"),
        ("learn {whole} 0 1", "would change the store"),
        ("lanes 65", "a count from 0 to 64"),
        ("lanes 2\nscore {garbled} 0 1", "garbled: message 0"),
        ("commit", "nothing has been learned"),
    ],
)
def test_it_stops_at_a_command_that_it_cannot_follow(workshop, tmp_path, command, complaint):
    made = workshop.checkpoint(workload.SMALL)
    _, whole = workshop.traffic(made, workload.SINGLE, 2)
    (tmp_path / "cut").write_bytes(whole.read_bytes()[:-1])
    wire.write_messages(tmp_path / "garbled", [b"\xff"])
    done = subprocess.run(
        [workshop.driver, "run", workshop.store(made), "runtime.device=cpu"],
        input=command.format(whole=whole.name, cut="cut", garbled="garbled"),
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode in (1, 2)
    assert complaint in done.stderr
