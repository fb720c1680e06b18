"""clickd init says how files are written, and what a row stands for."""

import io
import random

import numpy as np
import pytest
import yaml


def guess(clickd, content, *flags):
    """The config that init prints for a file, once it has trained on that."""
    (clickd.folder / "data").write_bytes(
        content if isinstance(content, bytes) else content.encode()
    )
    (clickd.folder / "config.yaml").write_text(text := clickd.run("init", "data", *flags).stdout)
    clickd.run("train", "-c", "config.yaml", "data", "--out", "model", "--set=model.hidden=[4]")
    return yaml.safe_load(text), text


def types(config):
    return {feature["name"]: feature["type"] for feature in config["features"]}


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("windows-1252", ["Größe", "Málaga", "Zürich", "Besançon"]),
        ("windows-1251", ["город", "Москва", "Казань", "Омск"]),
        ("cp932", ["都市", "東京", "おおさか", "サッポロ"]),
        ("cp949", ["도시", "서울", "부산", "인천"]),
        ("gb18030", ["城市", "北京", "上海", "深圳"]),
        ("big5", ["城市", "台北", "高雄", "新竹"]),
    ],
)
def test_an_encoding_is_guessed_and_shown(clickd, encoding, words):
    rows = "".join(f"{n % 2},{words[1 + n % 3]}\n" for n in range(12))
    config, text = guess(clickd, f"label,{words[0]}\n{rows}".encode(encoding))
    assert (config["data"]["encoding"], types(config)) == (encoding, {words[0]: "id"})
    assert f'reads well: "{words[1]}"' in text
    request = f'{{"{words[0]}": "{words[1]}"}}\n'
    assert clickd.predict("model", "-", input=request)[0] == clickd.predict("model", "data")[0]


def test_an_encoding_that_is_given_is_followed(clickd):
    content = "label,miasto_ż\n1,Łódź\n".encode("cp1250")
    config, _ = guess(clickd, content, "--set=data.encoding=cp1250")
    assert (config["data"]["encoding"], types(config)) == ("cp1250", {"miasto_ż": "id"})
    assert "is not utf-8" in clickd.error("init", "data", "--set=data.encoding=utf-8")


def test_damaged_utf8_is_not_decoded_and_a_mix_of_encodings_is_refused(clickd):
    sound = "label,city\n" + "".join(f"{n % 2},é{n % 20}\n" for n in range(40))
    assert "encoding" not in guess(clickd, sound)[0]["data"]
    assert guess(clickd, sound.encode() + b"1,cut\xc3\n")[0]["data"]["encoding"] == "bytes"
    latin = "".join(f"1,é{n}\n" for n in range(20)).encode("cp1252")
    (clickd.folder / "data").write_bytes(sound.encode() + latin)
    assert "is not UTF-8, but other text is" in clickd.error("init", "data")


@pytest.mark.parametrize("separator", ["\x01", "^", " ", "§"])
def test_a_separator_that_auto_would_not_try_is_written(clickd, separator):
    config, _ = guess(clickd, "label/ad/tags\n1/a/x,y\n0/b/y\n".replace("/", separator))
    assert config["data"]["separator"] == separator
    assert types(config) == {"ad": "id", "tags": "ids"}


@pytest.mark.parametrize("delimiter", [",", " "])
@pytest.mark.parametrize("mark", ["# ", ""])
@pytest.mark.parametrize("names", [["click", "user", "item"], ["user", "item", "click"]])
def test_what_savetxt_writes_has_the_names_that_requests_send(clickd, delimiter, mark, names):
    rows = [{"click": n % 2, "user": 2 + n % 4, "item": 5 + n % 3} for n in range(12)]
    out = io.StringIO()
    for part in (rows[:6], rows[6:]):
        numbers = [[row[name] for name in names] for row in part]
        np.savetxt(out, numbers, delimiter=delimiter, header=delimiter.join(names), comments=mark)
    config, text = guess(clickd, out.getvalue())
    assert (config["data"]["label"], types(config)) == ("click", {"user": "id", "item": "id"})
    assert "from 12 data rows" in text
    scores = clickd.predict("model", "data")
    assert (len(scores), len(set(scores))) == (12, 12)
    assert clickd.predict("model", "-", input='{"user": 2, "item": 5}\n')[0] == scores[0]


def test_a_number_sign_that_belongs_to_the_first_name_stays(clickd):
    assert list(types(guess(clickd, "# of views,label\n3,1\n")[0])) == ["# of views"]
    assert list(types(guess(clickd, "# ads,ads,label\n3,a,1\n")[0])) == ["# ads", "ads"]
    guess(clickd, "label,# ads\n1,3\n0,4\n")
    moved = clickd.predict("model", "-", input="# ads,label\n3,1\n4,0\n")
    assert moved.tolist() == clickd.predict("model", "data").tolist()


def test_a_separator_is_written_if_it_was_a_close_call_or_was_given(clickd):
    assert "separator" not in guess(clickd, "label;ad\n1;a,b\n0;c\n")[0]["data"]
    assert guess(clickd, "1,a;b\n0,b;a\n")[0]["data"]["separator"] == ","
    assert guess(clickd, "label@ad\n1@a\n", "--set=data.separator=@")[0]["data"]["separator"] == "@"
    assert "no separator splits it" in clickd.error("init", "data")


@pytest.mark.parametrize(
    ("cells", "flags", "decimal"),
    [
        (["0,5", "2,25"], [], None),
        (["1,234", "0,5"], [], ","),
        (["1.234"] * 70 + ["0.5"], [], "."),
        (["1,234", "2,345"], ["--set=data.decimal=,"], ","),
    ],
)
def test_a_decimal_mark_is_written_where_auto_would_refuse(clickd, cells, flags, decimal):
    rows = "".join(f"{n % 2};{cell}\n" for n, cell in enumerate(cells))
    config, _ = guess(clickd, "label;x\n" + rows, *flags)
    assert (config["data"].get("decimal"), types(config)) == (decimal, {"x": "number"})


def test_numbers_whose_mark_stays_in_doubt_are_left_out(clickd):
    config, text = guess(clickd, "label;ad;x\n1;a;1,234\n0;b;2,345\n")
    assert types(config) == {"ad": "id"}
    assert "or set data.decimal" in text


@pytest.mark.parametrize("header", ["label,ad\n", ""])
def test_t_and_f_are_labels(clickd, header):
    config, _ = guess(clickd, header + "t,17\nf,23\nf,17\n")
    assert config["data"]["label"] == ("label" if header else "c1")
    assert ("columns" in config["data"]) == (not header)


def test_clicks_and_impressions_of_groups_are_a_label_and_a_count(clickd):
    rows = "".join(f"{n},{n % 2},{50 + n},{n % 7},{n % 7 / 50},{n % 3}\n" for n in range(40))
    config, _ = guess(clickd, "item,is_app,impressions,clicks,ctr,conversions\n" + rows)
    assert config["data"] == {"label": "clicks", "count": "impressions"}
    assert types(config) == {"item": "id", "is_app": "id"}
    assert clickd.json("eval", "model", "data")["examples"] == sum(range(50, 90))


def test_counts_of_other_names_can_be_given(clickd):
    flags = ["--set=data.label=won", "--set=data.count=tried"]
    config, _ = guess(clickd, "ad,won,tried\na,3,9\nb,2,7\n", *flags)
    assert (config["data"], types(config)) == ({"label": "won", "count": "tried"}, {"ad": "id"})
    assert "--set data.count=NAME" in clickd.error("init", "data")


def test_past_totals_beside_a_label_are_features(clickd):
    config, _ = guess(clickd, "label,clicks,impressions\n1,3,9\n0,2,7\n")
    assert config["data"] == {"label": "label"}
    assert types(config) == {"clicks": "number", "impressions": "number"}


def test_a_file_of_bad_rows_is_refused_by_their_fault(clickd):
    assert "standard input:1: " in clickd.error("init", "-", input='{"label": 1, "ad": }\n')


def test_a_libffm_field_is_weighted_ids_or_with_one_index_a_number(clickd):
    config, _ = guess(clickd, "1 0:5:1 3:4:2.5 10:7:0.5\n0 2:6:1 2:8:0 3:9:1 10:7:1\n")
    assert types(config) == {"f0": "ids", "f2": "ids", "f3": "ids", "f10": "number"}


SPARSE_LINES = {
    "{label} |u {user} |i {item}:{size} price:{price}": {"u": "ids", "i": "ids", "price": "number"},
    "{label} qid:{user} 1:{price} {item}:{size}": {"entries": "ids", "f1": "number"},
    "{label} 0:{user}:1 1:{item}:{size} 2:1:{price}": {"f0": "ids", "f1": "ids", "f2": "number"},
}


@pytest.mark.parametrize("line", SPARSE_LINES, ids=["vw", "libsvm", "libffm"])
@pytest.mark.parametrize("decides", ["size", "price"])
def test_sparse_text_gets_a_config_that_learns_from_its_values(clickd, line, decides):
    draw = random.Random(1)

    def example():
        values = {"size": draw.gauss(0, 1), "price": draw.gauss(0, 1)}
        label = int(values[decides] + draw.gauss(0, 0.8) > 0)
        ids = {"user": draw.randrange(50), "item": draw.randrange(100, 160)}
        return line.format(
            label=label, size=values["size"], price=5000 + 900 * values["price"], **ids
        )

    config, _ = guess(clickd, "\n".join(example() for _ in range(6000)))
    assert types(config) == SPARSE_LINES[line]
    (clickd.folder / "test").write_text("\n".join(example() for _ in range(1000)))
    assert clickd.json("eval", "model", "test")["auc"] > 0.8


@pytest.mark.parametrize("header", ["label,ad\n", ""])
def test_partition_folders_are_columns_unless_they_are_dates_or_never_vary(clickd, header):
    for day in range(1, 17):
        for country in ("DE", "NA"):
            folder = clickd.folder / f"logs/env=live/dt=2024-01-{day:02}/country={country}"
            folder.mkdir(parents=True)
            (folder / "part.csv").write_text(header + "1,a\n0,a\n")
    (clickd.folder / "config.yaml").write_text(text := clickd.run("init", "logs").stdout)
    assert list(types(yaml.safe_load(text))) == ["ad" if header else "c2", "country"]
    assert "{name: country, type: id, missing: []}" in text
    assert clickd.json("train", "-c", "config.yaml", "logs", "--out", "model")["examples"] == 64


def test_the_sample_is_bounded_and_spread_over_the_files(clickd):
    (clickd.folder / "a.csv").write_text("label,x\n" + "1,2\n0,3\n" * 260000)
    (clickd.folder / "b.csv").write_text("label,x\n1,0.5\n")
    config, text = clickd.json("init", "a.csv", "b.csv"), clickd.run("init", "a.csv").stdout
    assert types(config) == {"x": "number"}
    assert "from 500000 data rows" in text


def test_rows_that_are_sorted_by_label_are_shuffled(clickd):
    assert guess(clickd, "label,ad\n" + "0,a\n" * 500 + "1,a\n" * 500)[0]["train"] == {
        "shuffle": True
    }
    assert "train" not in guess(clickd, "label,ad\n" + "0,a\n1,a\n" * 500)[0]


@pytest.mark.parametrize(
    ("folder", "shuffles"), [("site={0}", True), ("day=2026-03-0{1}/site={0}", False)]
)
def test_partitions_are_shuffled_unless_they_are_in_time_order(clickd, folder, shuffles):
    for site, day in (("a", 1), ("b", 1), ("a", 2), ("b", 2)):
        path = clickd.folder / "logs" / folder.format(site, day)
        path.mkdir(parents=True, exist_ok=True)
        (path / f"{day}.csv").write_text("label,ad\n" + "0,x\n1,y\n1,x\n0,y\n" * 10)
    assert clickd.json("init", "logs")["train"]["shuffle"] == shuffles


def test_a_number_that_sparse_text_leaves_out_may_be_left_out_of_a_request(clickd):
    draw = random.Random(2)
    prices = [f" price:{draw.random():.2f}" if n % 4 else "" for n in range(200)]
    guess(
        clickd, "".join(f"{draw.choice([1, -1])} |ad a{n % 3}{p}\n" for n, p in enumerate(prices))
    )
    requests = '{"ad": "a0"}\n{"ad": "a0", "price": 0}\n{"ad": "a0", "price": 0.5}\n'
    absent, zero, other = clickd.predict("model", "-", input=requests)
    assert absent == zero == clickd.predict("model", "data")[0] != other


def test_a_key_that_init_would_drop_is_refused(clickd):
    words = ("init", "-", "--set=data.negative_sample_rate=0.1")
    assert "add it to the config" in clickd.error(*words, status=2, input="label,ad\n1,a\n")
