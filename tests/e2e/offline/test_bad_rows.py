"""--skip-bad-rows: what is left is learned and scored as if the bad rows were not there."""

import json

import numpy as np
import pytest
import writers
from made_up import CONFIG, HEADER, click_lines, train, training_error

SKIP = "--skip-bad-rows"
GOOD = click_lines(100)
BAD = {
    0: "1,u,1,1,a,extra,cells\n",
    1: "1,u,cheap,1,\n",
    17: "1,u\n",
    18: "1,u,inf,1,a|b\n",
    40: '1,"open,1,1,a\n',
    60: '1,"u,1,1,a\n',
    61: "1,u,x,1,a\n",
    107: "1,u,1e39,1,\n",
}


def mixed(good, bad):
    lines = list(good)
    for place in sorted(bad):
        lines.insert(place, bad[place])
    return lines


DATA = HEADER + "".join(mixed(GOOD, BAD))


def test_training_and_evaluating_are_as_without_the_bad_rows(clickd):
    expected = train(clickd, HEADER + "".join(GOOD))
    assert train(clickd, DATA, SKIP) == expected | {"rows_skipped": len(BAD)}
    expected = clickd.json("eval", "model", "-", input=HEADER + "".join(GOOD))
    found = clickd.json("eval", "model", "-", SKIP, input=DATA)
    assert found == expected | {"rows_skipped": len(BAD)}


def test_the_first_few_are_logged_in_order_with_their_lines(clickd):
    train(clickd, HEADER + "".join(GOOD))
    log = clickd.run("eval", "model", "-", SKIP, input=DATA).stderr.splitlines()
    lines = [int(line.split("standard input:")[1].split(":")[0]) for line in log[:5]]
    assert lines == [place + 2 for place in sorted(BAD)[:5]]
    assert len(log) == 6


def test_scores_stay_in_line_with_rows(clickd):
    train(clickd, HEADER + "".join(GOOD))
    good = clickd.predict("model", "-", input=HEADER + "".join(GOOD))
    expected = mixed(good, dict.fromkeys(BAD, np.nan))
    np.testing.assert_array_equal(clickd.predict("model", "-", SKIP, input=DATA), expected)
    report = clickd.json("predict", "model", "-", SKIP, input=DATA)
    assert [place for place, score in enumerate(report["scores"]) if score is None] == sorted(BAD)
    assert report["rows_skipped"] == len(BAD)


def test_labels_one_absent_and_zero_are_two_examples_and_one_skipped(clickd):
    report = train(clickd, HEADER + "1,u,1,1,\n,u,1,1,\n0,u,1,1,\n", SKIP)
    assert (report["examples"], report["rows_skipped"]) == (2, 1)


def test_rows_between_two_stray_quotes_are_kept(clickd):
    report = train(clickd, HEADER + '1,"u,1,1,a\n' + "".join(GOOD) + '1,u",1,1,a\n', SKIP)
    assert (report["examples"], report["rows_skipped"]) == (101, 1)


@pytest.mark.parametrize("row", ["1,u,cheap,1,\n", "1,u\n"])
def test_the_error_for_a_bad_row_offers_the_flag(clickd, row):
    assert training_error(clickd, HEADER + row).endswith("skip such rows with --skip-bad-rows)\n")


def test_data_of_only_bad_rows_is_an_error(clickd):
    assert "every row is bad, 3 in all" in training_error(clickd, HEADER + "2,u,1,1,\n" * 3, SKIP)


ROW = {"label": 1, "user": "u", "price": 1.0, "ad": 1, "tags": ["a"]}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"label": 1, "user": "u', "byte 24: expected a closing quote"),
        ('{"label": 1} {"label": 0}', "byte 14: expected a line break"),
        ("[1]", "byte 1: expected a JSON object"),
        ('{"lable": 1}', 'the label is missing: the row has no "label"; the nearest is "lable"'),
        ('{"label": 1, "ad": 1, "ad": 2}', 'the row has "ad" twice'),
        ('{"label": 1, "ad": [1, 2]}', "column ad: has 2 values"),
        ('{"label": 1, "ad": {"id": "x"}}', "column ad: an object is a value only with a number"),
        ('{"label": 1, "ad": 1e17}', "column ad: the id 1e17 came as a float"),
        ('{"label": 1, "x": ' + "[" * 99, "byte 85: values are nested more than 64 deep"),
    ],
)
def test_a_bad_line_of_json_is_named_or_skipped(clickd, line, cause):
    good = json.dumps(ROW | {"unused": {"a": [[], {"b": "}"}]}})
    data = f"{good}\n\n{line}\n{good}\n"
    assert f"data.csv:3: {cause}" in training_error(clickd, data)
    report = train(clickd, data, SKIP)
    assert (report["examples"], report["rows_skipped"]) == (2, 1)


def test_json_lines_are_known_under_a_first_line_that_is_cut(clickd):
    data = (3 * (json.dumps(ROW) + "\n"))[5:]
    assert "data.csv:1: byte 1: expected a JSON object" in training_error(clickd, data)
    assert train(clickd, data, SKIP)["examples"] == 2


@pytest.mark.parametrize("write", [writers.as_parquet, writers.as_tfrecord])
def test_a_row_of_a_binary_file_is_skipped_for_a_bad_value_or_a_missing_group(clickd, write):
    rows = [ROW | {"label": number % 2, "page": number // 4} for number in range(12)]
    rows[5]["label"], rows[9]["page"] = 7, None
    train(clickd, HEADER + "".join(GOOD), config=CONFIG)
    (clickd.folder / "data").write_bytes(write(rows))
    done = clickd.run("eval", "model", "data", SKIP, "--group=page", "--json")
    assert 'data:6: column label: "7" is not a label' in done.stderr
    assert "data:10: column page: the group is missing" in done.stderr
    assert json.loads(done.stdout)["examples"] == 10
