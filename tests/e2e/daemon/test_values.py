"""One value, one meaning: what a file holds is what a request sends."""

import json

import numpy as np
import pytest

from support import wire
from support.program import ROOT
from support.wire import Column, Feedback, PredictRequest

FIXTURES = ROOT / "tests" / "fixtures"


def train(clickd, features, clicked, others, name="x", *flags):
    """A model that has learned that the cell `clicked` is clicked, and `others` is not."""
    (clickd.folder / "config.yaml").write_text(f"features: [{features}]")
    rows = f"label\t{name}\n" + f"1\t{clicked}\n0\t{others}\n" * 400
    return clickd.json("train", "-c", "config.yaml", "-", "--out", "model", *flags, input=rows)


def scores_in_json(daemon, *candidates):
    code, reply = daemon.post("/v1/predict", json.dumps({"candidates": candidates}))
    assert code == 200, reply
    return reply["scores"]


def scores_of(daemon, *values):
    return scores_in_json(daemon, *({"x": value} for value in values))


def test_a_boolean_in_a_csv_is_the_one_in_a_request(serve, clickd):
    train(clickd, "{name: x, type: id}", "True", "False")
    yes, *same, no, unknown = scores_of(
        serve(clickd, "--from", "model"), True, "true", "TRUE", "t", 1, 1.0, False, "yes"
    )
    assert same == [yes] * 5 and yes > unknown > no


@pytest.mark.parametrize("word", ["nan", "NULL", "\\N", "NA"])
def test_a_word_for_missing_is_no_id_and_no_number(clickd, word):
    for feature in ("{name: x, type: id}", "{name: x, type: number}", "{name: x, type: ids}"):
        blank = train(clickd, feature, "", "3")
        assert train(clickd, feature, word, "3.0")["digest"] == blank["digest"]


def test_such_a_word_stays_a_value_where_the_feature_says_so(serve, clickd):
    assert train(clickd, "{name: x, type: id, missing: []}", "NA", "DE")["rows"] == 2
    namibia, nowhere = scores_of(serve(clickd, "--from", "model"), "NA", None)
    assert namibia > nowhere


def test_padding_is_not_learned_and_pushes_no_id_out(clickd):
    feature = "{name: x, type: sequence, max_length: 3, missing: [0]}"
    padded = train(clickd, feature, "1|2|0|0|0|0", "0|0|0|3")
    assert padded["rows"] == 3
    assert padded["digest"] == train(clickd, feature, "1|2", "3")["digest"]


def test_a_gap_in_one_of_two_joint_histories_does_not_shift_it(serve, clickd):
    (clickd.folder / "config.yaml").write_text("""\
features:
  - {name: item, type: id}
  - {name: kind, type: id}
  - {name: items, type: sequence, target: item, attention: past}
  - {name: kinds, type: sequence, target: kind, attention: past}
model: {type: din, dim: 4}
train: {batch_size: 8, embedding_optimizer: {lr: 0.5}}
""")
    rows = "label,item,kind,items,kinds\n" + "1,1,a,1|2|3,a|b|c\n0,3,c,2|1,b|a\n" * 50
    clickd.run("train", "-c", "config.yaml", "-", "--out", "model", input=rows)
    daemon = serve(clickd, "--from", "model")

    def score(items, kinds):
        row = {"item": 1, "kind": "a", "items": items}
        body = json.dumps({"context": {"kinds": kinds}, "candidates": [{"items": "2"}, row]})
        (alone,) = scores_in_json(daemon, row | {"kinds": kinds})
        assert daemon.post("/v1/predict", body)[1]["scores"][1] == alone
        return alone

    in_place = score("1|2|3", "a|never seen|c")
    assert score("1|2|3", "a||c") == score([1, 2, 3, None], ["a", "NULL", "c", None]) == in_place
    assert score("1|2|3", "a|c") != in_place


def test_a_list_as_text_and_a_name_in_another_case_score_as_the_file(serve, clickd):
    train(clickd, "{name: x, type: ids}", "a|b", "[1, 2]", "X")
    daemon = serve(clickd, "--from", "model")
    clicked, passed = clickd.predict("model", "-", input='x\na|b\n"[1, 2]"\n')
    assert clicked > 0.6 > 0.4 > passed
    assert np.float32(scores_of(daemon, "a|b", ["a", "b"], "['a', 'b']")).tolist() == [clicked] * 3
    assert daemon.scores([{"X": "1|2"}, {"X": [1, 2]}]).tolist() == [passed] * 2
    assert daemon.scores([{"X": "1|2", "x": "a|b"}]).tolist() == [clicked]
    code, reply = daemon.post("/v1/predict", '{"candidates": [{"x": "a"}, {"X": "b"}]}')
    assert code == 400 and "x is given twice, in different cases" in reply["error"]


def test_a_file_with_another_separator_is_sent_as_it_is_read(serve, clickd):
    train(clickd, "{name: x, type: ids}", "a|b", "c")
    daemon = serve(clickd, "--from", "model")
    words = ("--server", daemon.address, "-", "--set=features.x.separator=^")
    assert clickd.predict(*words, input="x\na^b\n") == daemon.scores([{"x": ["a", "b"]}])
    message = clickd.error("predict", *words, "--set=features.x.weights=w", status=2, input="")
    assert "feature x: its weights and separator must be those of the daemon's" in message


def test_ids_that_a_32_bit_float_has_rounded_are_refused(serve, clickd):
    train(clickd, "{name: x, type: id}", 2**24 - 1, 2**24 + 1)
    daemon = serve(clickd, "--from", "model")
    exact = PredictRequest(rows=1, candidates=[Column(name="x", numbers=[2**24 - 1])])
    assert daemon.call("Predict", exact).unknown_ids == 0
    rounded = [Column(name="x", numbers=[5, 2**24 + 1])]
    for name, message in (
        ("Predict", PredictRequest(rows=2, candidates=rounded)),
        ("SendFeedback", Feedback(rows=2, candidates=rounded, labels=[0, 1])),
    ):
        code, text = wire.refusal(daemon.call, name, message)
        assert code == "INVALID_ARGUMENT" and "row 1: feature x" in text and "32-bit" in text
    tensor = {"name": "x", "datatype": "FP32", "shape": [1], "data": [2**24 + 1]}
    code, reply = daemon.post("/v2/models/default/infer", json.dumps({"inputs": [tensor]}))
    assert code == 400 and "above 2^24" in reply["error"]


def test_an_example_with_too_many_ids_is_refused_before_it_is_acknowledged(serve, clickd):
    train(clickd, "{name: x, type: ids}", "a", "b")
    daemon = serve(clickd, "--from", "model")

    def message(rows, ids):
        column = Column(name="x", ids=range(rows * ids), lengths=[ids] * rows)
        return Feedback(rows=rows, candidates=[column], labels=[0] * rows)

    code, text = wire.refusal(daemon.call, "SendFeedback", message(4, 100_000))
    assert code == "INVALID_ARGUMENT" and "100000 ids" in text and "data.max_ids is 4096" in text
    event = {"impression": "i", "features": {"x": "|".join(map(str, range(4097)))}}
    assert daemon.post("/v1/feedback", json.dumps(event))[0] == 400
    assert daemon.status()["backlog"] == 0
    assert daemon.call("SendFeedback", message(1, 4096)).accepted == 1
    assert len(scores_of(daemon, list(range(20_000)))) == 1


def test_an_example_of_any_size_is_evaluated(clickd):
    train(clickd, "{name: x, type: ids}", "a", "b")
    rows = "label,x\n0,b\n1," + "|".join(map(str, range(5000)))
    assert clickd.json("eval", "model", "-", input=rows)["examples"] == 2
    message = clickd.error("train", "--from=model", "-", "--out=on", input=rows)
    assert "standard input:3: column x" in message and "data.max_ids" in message


def test_an_id_is_forgotten_in_any_spelling_and_by_a_name_in_any_case(serve, clickd):
    train(clickd, "{name: x, type: id}", "True", "False")
    daemon = serve(clickd, "--from", "model")
    daemon.command("forget", "X", "1.00")
    forgotten, unknown = scores_of(daemon, True, "never seen")
    assert forgotten == unknown and daemon.status()["rows"] == 1


def test_what_was_acknowledged_is_learned_even_if_the_limit_is_lowered(serve, clickd):
    train(clickd, "{name: x, type: ids}", "a", "b")
    daemon = serve(clickd, "--from", "model")
    daemon.admin("Pause")
    daemon.send([{"label": i % 2, "x": [1, 2, 3]} for i in range(64)])
    daemon.command("load", "model", "--set=data.max_ids=2", "--catch-up", "--force")
    daemon.admin("Resume")
    assert daemon.wait_for(backlog=0)["rows"] == 5


def test_a_model_of_the_first_rules_scores_files_and_requests_as_it_did(serve, clickd):
    fixture = FIXTURES / "value-rules-1"
    expected = json.loads((fixture / "scores.json").read_text())
    for name in ("rows.csv", "rows.jsonl"):
        scores = clickd.predict(fixture / "model", fixture / name)
        assert scores == pytest.approx(expected[name], abs=1e-6)
    daemon = serve(clickd, "--from", fixture / "model")
    rows = map(json.loads, (fixture / "rows.jsonl").read_text().splitlines())
    assert scores_in_json(daemon, *rows) == pytest.approx(expected["request"], abs=1e-6)
    rounded = PredictRequest(rows=1, candidates=[Column(name="x", numbers=[2**25])])
    assert daemon.call("Predict", rounded).unknown_ids == 0


def test_a_model_keeps_its_rules_when_it_trains_on(clickd):
    fixture = FIXTURES / "value-rules-1"
    words = ("train", "--from", fixture / "model", fixture / "rows.csv", "--out", "on")
    report = clickd.json(*words, "-c", fixture / "config.yaml")
    assert report["rows"] == clickd.json("inspect", fixture / "model")["rows"]
    assert clickd.json("inspect", "on")["settings"]["data"]["value_rules"] == 1
    assert "data.value_rules differs" in clickd.error(*words, "--set=data.value_rules=2", status=2)


def test_a_null_among_the_missing_words_asks_for_quotes(clickd):
    (clickd.folder / "config.yaml").write_text("features: [{name: x, type: id, missing: [null]}]")
    words = ("train", "-c", "config.yaml", "-", "--out", "model")
    assert "put it in quotes" in clickd.error(*words, status=2, input="label,x\n1,a\n")


def test_a_request_s_markers_leave_a_serve_as_value_alone(serve, clickd):
    features = "{name: x, type: id, serve_as: 0}, {name: y, type: id}"
    train(clickd, features, "0\t7", "1\t7", "x\ty")
    daemon = serve(clickd, "--from", "model")
    tensor = {"name": "y", "datatype": "INT64", "shape": [1], "data": [7]}
    request = {"inputs": [tensor], "parameters": {"missing_id": 0}}
    _, reply = daemon.post("/v2/models/default/infer", json.dumps(request))
    assert reply["outputs"][0]["data"] == scores_in_json(daemon, {"y": 7})


def test_a_serve_as_value_is_read_as_a_list_s_text_is(clickd):
    train(clickd, "{name: x, type: ids}, {name: y, type: id}", "a|b\t7", "c\t7", "x\ty")
    served = clickd.predict("model", "-", "--set=features.x.serve_as='[a, b]'", input="y\n7\n")
    assert served == clickd.predict("model", "-", input="x,y\na|b,7\n")


@pytest.mark.parametrize(("shared", "each"), [("x", "w"), ("w", "x")])
def test_a_context_that_is_read_for_each_row_has_a_bound(serve, clickd, shared, each):
    train(clickd, "{name: x, type: ids, weights: w}", "a\t1", "b\t1", "x\tw")
    daemon = serve(clickd, "--from", "model")

    def post(rows):
        context = {shared: "1" + " " * 2**20}
        body = {"context": context, "candidates": [{each: 1}] * rows}
        return daemon.post("/v1/predict", json.dumps(body))

    assert post(2)[0] == 200
    code, reply = post(300)
    assert code == 400 and "feature x: the context is over 256 MiB" in reply["error"]
