"""Text in any encoding gives the ids that requests send, or is refused by its cause."""

import gzip
import json

import pytest
from format_rows import digest_of, refusal

from support.checkpoint import Checkpoint, text_hash

CONFIG = "features: [{name: city, type: id}]"
PLAIN_ROWS = "0,Oslo\n" * 50_000  # more than any buffer holds


def table(*cities):
    return "label,city\n" + "".join(f"1,{city}\n" for city in cities)


def learned_ids(clickd, content, encoding):
    digest_of(clickd, content, f"--set=data.encoding={encoding}", config=CONFIG)
    return set(Checkpoint.read(clickd.folder / "model").table("city")["ids"].tolist())


def scores_of(clickd, content, *flags):
    (clickd.folder / "later").write_bytes(content)
    return clickd.predict("model", "later", *flags).tolist()


@pytest.mark.parametrize(
    ("encoding", "cities"),
    [
        ("UTF8", ["Málaga", "😀"]),
        ("windows-1252", ["Málaga", "€"]),
        ("koi8-r", ["Тверь"]),
        ("cp932", ["東京", "ポ"]),  # the second byte of the last is a pipe
        ("iso-2022-jp", ["東京"]),
        ("gb18030", ["北京", "😀"]),
        ("cp1255", ["חיפה"]),  # iconv holds back the last letter
        ("cp500", ["Málaga"]),
        ("utf-32le", ["Málaga"]),
    ],
)
def test_an_encoding_gives_the_ids_of_utf8(clickd, encoding, cities):
    content = table(*cities).rstrip().encode(encoding)
    assert learned_ids(clickd, content, encoding) == set(map(text_hash, cities))


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030"])
def test_a_character_may_straddle_any_buffer(clickd, encoding):
    cities = ["北京😀" * count for count in range(1, 20)]
    content = table(*cities * 300).encode(encoding)
    assert learned_ids(clickd, content, encoding) == set(map(text_hash, cities))


@pytest.mark.parametrize("marked", ["utf-8", "utf-16le", "utf-16be", "utf-32le", "utf-32be"])
def test_a_byte_order_mark_wins(clickd, marked):
    content = ("\ufeff" + table("Málaga")).encode(marked)
    assert learned_ids(clickd, content, "windows-1252") == {text_hash("Málaga")}


@pytest.mark.parametrize(
    ("encoding", "bad"),
    [
        ("utf-8", b"M\xe1laga\n0,Oslo\n"),
        ("utf-8", b"\xed\xa0\x80\n"),
        ("utf-8", b"\xf4\x90\x80\x80\n"),
        ("utf-8", b"\xc0\x80\n"),
        ("utf-8", b"cut \xc3"),
        ("windows-1252", b"\x81\n"),
    ],
)
@pytest.mark.parametrize("before", ["", PLAIN_ROWS], ids=["early", "late"])
def test_invalid_bytes_refuse_the_file_with_their_line(clickd, encoding, bad, before):
    content = f"label,city\r\n0,Oslo\r{before}1,".encode() + bad
    flags = [f"--set=data.encoding={encoding}", "--skip-bad-rows"]
    message = refusal(clickd, gzip.compress(content), *flags, config=CONFIG)
    assert f"data:{3 + len(before.split())}: " in message
    assert "set data.encoding" in message
    assert not (clickd.folder / "refused").exists()


def test_an_unknown_encoding_is_a_usage_error(clickd):
    (clickd.folder / "config.yaml").write_text(CONFIG + "\ndata: {encoding: klingon}")
    words = ["train", "-c", "config.yaml", "-", "--out", "model"]
    assert 'data.encoding: "klingon"' in clickd.error(*words, input=table("a"), status=2)


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16"])
def test_json_lines_are_unicode_under_any_stored_encoding(clickd, encoding):
    learned_ids(clickd, table("Málaga").encode(encoding), encoding)
    known, unknown = scores_of(clickd, table("Málaga", "Oslo").encode(encoding))
    assert known != unknown
    line = json.dumps({"city": "Málaga"}, ensure_ascii=False)
    assert scores_of(clickd, line.encode()) == [known]
    (clickd.folder / "later").write_bytes(line.encode("cp1252"))
    assert "is not UTF-8, which JSON's" in clickd.error("predict", "model", "later")


@pytest.mark.parametrize(
    ("encoding", "before", "place"),
    [("windows-1252", "", ":2"), ("latin1", PLAIN_ROWS, ":50002"), ("utf-16", "", "")],
    ids=["early", "late", "wide"],
)
def test_utf8_is_refused_under_another_stored_encoding(clickd, encoding, before, place):
    learned_ids(clickd, table("Málaga").encode(encoding), encoding)
    expected = scores_of(clickd, table("Málaga").encode(encoding))
    content = f"label,city\n{before}1,Málaga\n".encode()
    assert scores_of(clickd, content, "--set=data.encoding=utf-8")[-1:] == expected
    message = clickd.error("eval", "model", "later", "--skip-bad-rows")
    assert f"later{place}: this looks like UTF-8, but data.encoding is {encoding}" in message


def test_a_little_that_looks_like_utf8_is_read_among_other_accents(clickd):
    cities = ["NESCAFÉ®", "Málaga"]
    content = table(*cities).encode("cp1252")
    assert learned_ids(clickd, content, "cp1252") == set(map(text_hash, cities))


def test_bytes_pass_undecoded_but_utf16_is_still_read(clickd):
    mixed = table("Málaga").encode("utf-8-sig") + "1,Málaga\n".encode("cp1252")
    assert len(learned_ids(clickd, mixed, "bytes")) == 2
    assert learned_ids(clickd, table("Málaga").encode("utf-16"), "bytes") == {text_hash("Málaga")}


@pytest.mark.parametrize(
    ("decimal", "numbers"),
    [
        (",", ["7", "0.5"]),
        (".", ["1.234", "0,5"]),
        ("auto", ["7", "1.234"]),
        ("auto", ["7", "1,234"]),
    ],
)
def test_a_doubt_about_the_decimal_mark_is_not_skipped_as_a_bad_row(clickd, decimal, numbers):
    content = "label;price\n" + "".join(f"1;{number}\n" for number in numbers)
    config = f"data: {{decimal: '{decimal}'}}\nfeatures: [{{name: price, type: number}}]"
    message = refusal(clickd, content.encode(), "--skip-bad-rows", config=config)
    assert "data:3: column price: " in message
    assert "set data.decimal" in message


@pytest.mark.parametrize(
    ("decimal", "separator", "grouped"),
    [(",", ";", "1.234"), (".", ";", "1,234"), ("auto", ",", '"1,5"')],
)
def test_a_grouped_number_is_a_bad_row_where_the_mark_is_known(clickd, decimal, separator, grouped):
    config = f"data: {{decimal: '{decimal}'}}\nfeatures: [{{name: price, type: number}}]"
    good = f"label{separator}price\n1{separator}7\n"
    content = f"{good}0{separator}{grouped}\n".encode()
    expected = digest_of(clickd, good.encode(), config=config)
    assert digest_of(clickd, content, "--skip-bad-rows", config=config) == expected
