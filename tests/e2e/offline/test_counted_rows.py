"""data.count: a row stands for many examples, and its label counts the clicked ones."""

import numpy as np
import pytest
import writers
from format_rows import digest, digest_of, refusal
from writers import as_csv, as_json_lines

PLAIN = """\
data: {label: clicks}
features: [{name: ad, type: id}, {name: tags, type: ids}]
model: {dim: 4, hidden: [8]}
"""
CONFIG = PLAIN.replace("clicks}", "clicks, count: shown}")
UNCOUNTED = "--set=data.count=null"
ROWS = [
    {"clicks": clicks, "shown": shown, "ad": f"a{at % 5}", "tags": ["x", "y"][: at % 3]}
    for at, (clicks, shown) in enumerate([(10, 48), (0, 0), (0, 1), (1, 1), (7, 7), (3, 1500)] * 3)
]


def expanded(rows):
    return [r | {"clicks": int(at < r["clicks"])} for r in rows for at in range(r["shown"])]


def as_counted_vowpal_wabbit(rows):
    lines = [
        f"{r['clicks']} |ad {r['ad']} shown:{r['shown']} |tags {' '.join(r['tags'])}" for r in rows
    ]
    return "\n".join(lines).encode()


@pytest.mark.parametrize(
    "write", [as_json_lines, writers.as_parquet, writers.as_tfrecord, as_counted_vowpal_wabbit]
)
def test_every_format_gives_the_same_model(clickd, write):
    expected = digest_of(clickd, as_csv(ROWS), config=CONFIG)
    assert digest_of(clickd, write(ROWS), config=CONFIG) == expected


def test_figures_are_those_of_the_expanded_file_and_scores_are_one_a_row(clickd):
    rows = [row | {"w": 1 + at % 2, "page": at // 4} for at, row in enumerate(ROWS)]
    digest_of(clickd, as_csv(rows), "--set=data.weight=w", config=CONFIG)
    (clickd.folder / "expanded").write_bytes(as_csv(expanded(rows)))
    expected = clickd.json("eval", "model", "expanded", UNCOUNTED, "--group=page")
    assert expected["examples"] == sum(row["shown"] for row in rows)
    assert clickd.json("eval", "model", "data", "--group=page") == expected
    assert len(clickd.predict("model", "data")) == len(rows)
    assert "give --set data.count=null" in clickd.error(
        "eval", "model", "-", input="clicks,ad,tags,w\n1,a,x,1\n"
    )


def test_validation_data_is_counted_too(clickd):
    digest_of(clickd, as_csv(ROWS), config=CONFIG)
    (clickd.folder / "valid").write_bytes(as_csv(ROWS[:6]))
    report = clickd.json("train", "-c", "config.yaml", "data", "--valid=valid", "--out=other")
    assert report["valid"]["examples"] == 1557
    (clickd.folder / "shown=1").mkdir()
    (clickd.folder / "shown=1/valid").write_text("clicks,ad,tags\n1,a1,x\n0,a2,\n")
    report = clickd.json("train", "-c", "config.yaml", "data", "--valid=shown=1", "--out=other")
    assert report["valid"]["examples"] == 2


@pytest.mark.parametrize("rate", [0.002, 0.02])
def test_rows_sorted_by_click_rate_train_as_well_as_their_impressions_did(clickd, rate):
    draw = np.random.default_rng(1)
    shown = np.minimum(draw.pareto(0.6, 300) * 20 + 1, 20000).astype(int)
    chance = np.exp(draw.normal(size=300))
    chance *= rate / np.average(chance, weights=shown)
    clicks = draw.binomial(shown, chance)
    rows = [
        {"clicks": clicks[ad], "shown": shown[ad], "ad": ad, "tags": None}
        for ad in np.argsort(-clicks / shown)
    ]
    impressions = expanded(rows)
    draw.shuffle(impressions)
    figures = []
    for content, config in [(as_csv(impressions), PLAIN), (as_csv(rows), CONFIG)]:
        digest_of(clickd, content, config=config)
        figures.append(clickd.json("eval", "model", "data"))
    natural, counted = figures
    assert 0.85 < counted["calibration"] < 1.2
    assert counted["normalized_entropy"] < min(natural["normalized_entropy"] + 0.01, 0.99)


def test_rows_beyond_the_window_are_each_given_once_in_level_memory(clickd):
    config = CONFIG.replace("{name: tags, type: ids}", "{name: c1..c200, type: id}")
    header = ",".join(["clicks,shown,ad", *(f"c{n}" for n in range(1, 201))]) + "\n"

    def table(count):
        return header + "".join(f"{n % 2},{n % 3 + 1},{n % 7}{',' * 200}\n" for n in range(count))

    digest_of(clickd, table(6).encode(), config=config)
    one_round = clickd.json("eval", "model", "-", input=table(42))
    peaks = []
    for rounds in (260, 780):
        (clickd.folder / "data").write_text(table(42 * rounds))
        peaks.append(clickd.peak_mib("eval", "model", "data"))
    expected = one_round | {"examples": 84 * 780}
    assert clickd.json("eval", "model", "data") == pytest.approx(expected)
    assert peaks[1] < peaks[0] + 20


def test_events_count_one_and_keep_their_order(clickd):
    events = writers.as_events(
        {"label": at % 3 == 0, "ad": at % 7, "tags": [], "shown": 50} for at in range(200)
    )
    assert digest_of(clickd, events, config=CONFIG) == digest_of(clickd, events, config=PLAIN)
    bare = events.replace(b', "shown": 50', b"")
    assert digest_of(clickd, bare, config=CONFIG) == digest(clickd, "data", config=PLAIN)


BAD_ROWS = [
    ("3,2,a,x", "column clicks: there are more clicks than examples, 3 of 2"),
    ("1,0,a,x", "column clicks: there are more clicks than examples, 1 of 0"),
    ("0.25,8,a,x", 'column clicks: "0.25" is not a whole number'),
    ("-1,8,a,x", 'column clicks: "-1" is not a whole number'),
    (",8,a,x", "column clicks: the label is missing"),
    ("1,2.5,a,x", 'column shown: "2.5" is not a whole number'),
    ("0,-3,a,x", 'column shown: "-3" is not a whole number'),
    ("0,1700000000,a,x", 'column shown: "1700000000" is not a whole number from 0 to'),
    ("0,NULL,a,x", "column shown: the count is missing"),
    ("5,900,1e+17,x", "column ad: the id 1e+17 came as a float"),
    ("5,900", "the row has 2 cells"),
]
HEADER, GOOD = "clicks,shown,ad,tags\n", "2.0,3e+01,a,x\n"


@pytest.mark.parametrize(("line", "cause"), BAD_ROWS)
def test_a_bad_count_is_refused(clickd, line, cause):
    assert f"data:3: {cause}" in refusal(clickd, f"{HEADER}{GOOD}{line}\n".encode(), config=CONFIG)


def test_a_bad_row_is_skipped_once_whatever_its_count(clickd):
    expected = digest_of(clickd, (HEADER + GOOD * len(BAD_ROWS)).encode(), config=CONFIG)
    content = HEADER + "".join(f"{line}\n{GOOD}" for line, _ in BAD_ROWS)
    assert digest_of(clickd, content.encode(), "--skip-bad-rows", config=CONFIG) == expected
    assert clickd.json("eval", "model", "data", "--skip-bad-rows")["rows_skipped"] == len(BAD_ROWS)


@pytest.mark.parametrize("write", [as_csv, as_json_lines, as_counted_vowpal_wabbit])
def test_without_the_key_a_number_of_clicks_names_it(clickd, write):
    assert "data.count" in refusal(clickd, write(ROWS), config=PLAIN)


def test_scores_of_mixed_examples_are_refused(clickd):
    digest_of(clickd, as_csv(ROWS), config=CONFIG)
    words = ("train", "-c", "config.yaml", "data", "--out=again", "--scores=scores")
    assert "data.count mixes" in clickd.error(*words, status=2)
