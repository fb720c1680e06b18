"""clickd init: the config that it prints trains as it is."""

import random

import pytest
import writers
from writers import as_csv


def make_rows(count=60):
    draw = random.Random(1)
    return [
        {
            "id": 10**18 + draw.randrange(10**9),
            "event_time": 1700000000 + number,
            "shown": f"2024-01-{1 + number % 28:02} 10:00:00",
            "is_app": draw.randrange(2),
            "clk": (click := draw.randrange(2)),
            "missed": 1 - click,
            "userId": draw.randrange(9),
            "hour": draw.randrange(24),
            "item_id": draw.randrange(20),
            "item_price": draw.randrange(500),
            "num_items": draw.randrange(9),
            "x": draw.randrange(1000) / 8,
            "site": draw.choice(["a b", "c"]),
            "tags": draw.choices("abc", k=3),
            "hist_items": draw.choices(range(20), k=4),
        }
        for number in range(count)
    ]


ROWS = make_rows()
TYPES = {
    **dict.fromkeys(["is_app", "userId", "hour", "item_id", "site"], "id"),
    **dict.fromkeys(["item_price", "num_items", "x"], "number"),
    "tags": "ids",
    "hist_items": "sequence",
}


def init(clickd, content, *flags):
    """Returns the config's text, and the settings of the model that it trains."""
    (clickd.folder / "data").write_bytes(content)
    text = clickd.run("init", "data", *flags).stdout
    (clickd.folder / "config.yaml").write_text(text)
    clickd.run("train", "-c", "config.yaml", "data", "--out", "model", "--set=model.hidden=[4]")
    return text, clickd.json("inspect", "model")["settings"]


def types(settings):
    return {feature["name"]: feature["type"] for feature in settings["features"]}


def as_excel_saves_it(rows):
    commas = [row | {"x": str(row["x"] + 0.0001).replace(".", ",")} for row in rows]
    text = "Clicks;January;;\r\n\r\n" + as_csv(commas, ";", "^").decode()
    return text.encode("utf-16")


@pytest.mark.parametrize(
    "write",
    [
        as_csv,
        as_excel_saves_it,
        lambda rows: as_csv(rows, "\t", ","),
        writers.as_json_lines,
        writers.as_parquet,
        writers.as_tfrecord,
        lambda rows: writers.as_tfrecord(writers.batched(rows, 20)),
        writers.as_ofrecord,
    ],
    ids=["csv", "excel", "tsv", "json", "parquet", "tfrecord", "batched", "ofrecord"],
)
def test_every_format_gives_the_same_guess(clickd, write):
    text, settings = init(clickd, write(ROWS))
    assert types(settings) == TYPES
    assert (settings["data"]["label"], settings["model"]["type"]) == ("clk", "din")
    assert "{name: x, type: number, transform: auto}" in text
    assert "{name: hist_items, type: sequence, target: item_id" in text
    assert '# "id" is left out: an example\'s own id' in text
    assert '# "event_time" is left out: a timestamp' in text
    assert '# "shown" is left out: a timestamp' in text
    assert '# "missed" is left out: like the label' in text


def test_lists_as_pandas_prints_them_train_the_model_that_arrays_do(clickd):
    init(clickd, writers.as_json_lines(ROWS))
    expected = clickd.json("inspect", "model")["digest"]
    init(clickd, as_csv([{name: str(value) for name, value in row.items()} for row in ROWS]))
    assert clickd.json("inspect", "model")["digest"] == expected


def test_true_and_false_mean_the_same_however_they_are_spelled(clickd):
    init(clickd, b"label,app\n1,True\n0,False\n")
    as_json = clickd.predict("model", "-", input='{"app": true}\n{"app": false}\n')
    assert as_json.tolist() == clickd.predict("model", "data").tolist()


def test_standard_input_gives_what_the_file_does_and_the_rest_keeps_its_defaults(clickd):
    text, _ = init(clickd, b"label,ad\n1,a\n")
    assert clickd.run("init", "-", input="label,ad\n1,a\n").stdout == text
    keys = [line for line in text.splitlines() if line[0] not in "# "]
    assert keys == ["data:", "features:"]


def test_odd_names_are_quoted_or_left_out(clickd):
    names = ["a b", 'q"\\', "x: y", "#1", "null", "7", "é{},", "two\nlines", " pad "]
    header = ["", "label", *names, "a..b", "\x85", "twice", "twice"]
    quoted = ",".join('"' + name.replace('"', '""') + '"' for name in header)
    text, settings = init(clickd, f"{quoted}\n0,1{',v' * (len(header) - 2)}\n".encode())
    assert list(types(settings)) == names
    assert text.count("is left out") == 4


def test_columns_without_a_header_are_numbered(clickd):
    text, settings = init(clickd, b"a,0.5,1,x|y\nb,1.5,0,x\nc,2.5,0,\n")
    assert "columns: [c1..c4]" in text
    assert "label: c3  # check this" in text
    assert types(settings) == {"c1": "id", "c2": "number", "c4": "ids"}


@pytest.mark.parametrize("end", ["", "\t"])
def test_raw_criteo_is_known_even_from_one_row_with_gaps_and_an_odd_cell(clickd, end):
    cells = ["0", "", *"123456789012", "odd", *["00000012"] * 24, ""]
    text, _ = init(clickd, ("\t".join(cells) + end).encode())
    assert "columns: [label, I1..I13, C1..C26]" in text
    assert "- {name: I1..I13, type: number, transform: auto}\n  - {name: C1..C26, type: id}" in text


def test_events_need_no_weight_column_and_a_sample_weight_is_one(clickd):
    _, settings = init(clickd, writers.as_events([{"label": 1, "weight": 2, "ad": "a"}]))
    assert types(settings) == {"ad": "id"}
    _, settings = init(clickd, b"label,sample_weight,ad\n1,2.5,a\n")
    assert (settings["data"]["weight"], types(settings)) == ("sample_weight", {"ad": "id"})


def test_numbers_that_training_would_refuse_are_pointed_out(clickd):
    text, settings = init(
        clickd, b"label,price,cost\n" + b"1,0.5,$3\n" * 3 + b'0,?,"$1,200"\n1,x,$4\n'
    )
    assert types(settings) == {"price": "id"}
    assert 'to make it a number, name its cells such as "?" in `missing`' in text
    assert '"cost" is left out: its numbers have units' in text


@pytest.mark.parametrize("cell", ["2 Jan 2024", '"March 2, 2024"', "02/01/24", "1 687", "12%"])
def test_dates_and_grouped_numbers_are_not_taken_for_ids_or_lists(clickd, cell):
    _, settings = init(clickd, f"label,ad,x\n1,may 1,{cell}\n".encode())
    assert types(settings) == {"ad": "id"}


def test_the_label_can_be_named_and_must_exist(clickd):
    _, settings = init(clickd, b"label,bought,ad\n1,0,a\n", "--set=data.label=bought")
    assert (settings["data"]["label"], types(settings)) == ("bought", {"ad": "id"})
    assert "--set data.label=NAME" in clickd.error("init", "-", input="ad,price\na,5\n")
    assert "no example to guess from" in clickd.error("init", "-", input="label,ad\n")


def test_nothing_is_said_of_the_keys_that_an_export_adds(clickd):
    own_keys = '"weight_is_final": true, "time": "2024-01-02T03:04:05Z"'
    line = f'{{"label": 1, {own_keys}, "features": {{"ad": 7}}}}\n'
    text = clickd.run("init", "-", input=line).stdout
    assert "{name: ad, type: id}" in text
    assert "left out" not in text
