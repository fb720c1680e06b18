"""`clickd export`: the journal's examples, as data for offline training."""

import gzip
import json
import math
import os
import random
import resource
import shutil
import signal
import stat
import struct
import subprocess

import pyarrow as pa
import pytest

from support import wire
from support.impressions import (
    LONG_WINDOW,
    SHORT_WINDOW,
    clicked_ids,
    clicks,
    close_windows,
    impressions,
    json_click,
    json_impression,
    show,
)
from support.program import wait_until
from support.traffic import BATCH, CONFIG, continuous, json_event, make_rows, moment, train

ROWS = make_rows(6 * BATCH)
A, B, C = (ROWS[at : at + 2 * BATCH] for at in range(0, len(ROWS), 2 * BATCH))
WEIGHTED = [row | {"weight": (number + 1) / 7} for number, row in enumerate(ROWS)]
STREAM = "clickd:{shop}:feedback"
NO_BREAKER = "--set=feedback.breaker.enabled=false"


def parse(text):
    """As strictly as any other trainer may."""
    return [json.loads(line, parse_constant=pytest.fail) for line in text.split("\n")[:-1]]


def export(daemon, *words):
    """The events, and the time at which they end."""
    report = daemon.command("export", "--out", "out.jsonl", *words)
    events = parse((daemon.clickd.folder / "out.jsonl").read_text(encoding="utf-8"))
    assert (report["examples"], report["clicks"]) == (len(events), sum(e["label"] for e in events))
    for event in events:
        assert (event.pop("weight_is_final"), event.pop("until")) == (True, report["until"])
        assert event.pop("time") <= report["until"]
    places = [int(event.pop("journal_place").split(":")[1]) for event in events]
    assert places == sorted(set(places))
    return events, report["until"]


def brief(rows):
    return [(row["label"], row.get("features", row)["user"]) for row in rows]


def exported(daemon, *words):
    return brief(export(daemon, *words)[0])


def check_training_reaches_the_daemon(daemon, checkpoint, examples):
    daemon.wait_for(examples_learned=examples)
    events, _ = export(daemon)
    report = daemon.clickd.json("train", "out.jsonl", "--from", checkpoint, "--out", "again")
    assert report["digest"] == daemon.digest()
    return events


def test_training_on_it_reaches_the_daemons_digest(serve, clickd, checkpoint, redis):
    """Labelled and joined, by gRPC and by Redis, weighted, and sampled at two rates."""
    words = ("--from", checkpoint, "--redis", redis.url, LONG_WINDOW, NO_BREAKER)
    daemon = serve(clickd, *words, "--set=feedback.negative_sample_rate=0.3")
    daemon.learn(WEIGHTED[:16])
    redis.add(STREAM, "json", map(json_event, WEIGHTED[16:32]))
    daemon.wait_for(examples_learned=32)
    daemon.call("SendFeedback", impressions(WEIGHTED[32:64], range(32, 64)))
    daemon.restart(*words, "--set=feedback.negative_sample_rate=0.7")
    redis.add(STREAM, "json", [json_impression(WEIGHTED[n], n) for n in range(64, 96)])
    redis.add(STREAM, "json", map(json_click, clicked_ids(ROWS[32:64], range(32, 64))))
    daemon.call("SendFeedback", clicks(clicked_ids(ROWS[64:], range(64, 96))))
    daemon.wait_for(impressions_waiting=64, clicks_joined=sum(row["label"] for row in ROWS[32:]))
    close_windows(daemon)
    events = check_training_reaches_the_daemon(daemon, checkpoint, len(ROWS))
    assert brief(events) == brief(ROWS)
    rates = [1 if row["label"] else 0.3 if n < 64 else 0.7 for n, row in enumerate(ROWS)]
    weights = [row["weight"] / rate for row, rate in zip(WEIGHTED, rates, strict=True)]
    assert [event["weight"] for event in events] == pytest.approx(weights, rel=1e-6)


@pytest.fixture(params=[1, 2], ids=["rules 1", "rules 2"])
def rules(request):
    return request.param


@pytest.fixture
def ruled(serve, clickd, rules):
    """A daemon that began as the checkpoint `ruled`, under either value rules."""
    (clickd.folder / "ruled.yaml").write_text(CONFIG + f"data: {{value_rules: {rules}}}")
    train(clickd, A, "-c", "ruled.yaml", out="ruled")
    return serve(clickd, "--from", "ruled", NO_BREAKER)


def message(rows, *candidates, **fields):
    labels = [number % 2 for number in range(rows)]
    return wire.Feedback(rows=rows, candidates=candidates, labels=labels, **fields)


def test_odd_values_of_a_message_keep_their_meaning(ruled, rules):
    daemon, large = ruled, [2**24 + 2, 2**40] if rules == 1 else [2**24 - 1, 1e5]
    column = wire.Column
    texts = ['a"b', "a\\b", "a\nb\r", "\0", "é\u2028😀", " 7 ", "007", "a|b", "null", "1.5", "NaN"]
    tokens = [text.encode() for text in [*texts, str(2**64 - 1), str(2**64)]]
    tokens += [b"", b"\xff\xfe", b"\xed\xa0\x80"]
    ids = [0, -1, 2**63 - 1, -(2**63), 2**53 + 1, *range(11)]
    floats = [0.1, -0.0, 1e-45, *large, 1 / 3, math.nan, 123456.7, 1e-5, *range(7)]
    sent = message(
        BATCH,
        column(name="user", tokens=tokens),
        column(name="item", numbers=floats),
        column(name="tags", ids=ids, lengths=[0, 1, 3, 0] * 4),
        column(name="ragged", numbers=[math.inf, 2], lengths=[1, 5]),
        column(name='we"ight', ids=[4]),
        context=[column(name="price", ids=[-3])],
        weights=[0, math.nan, 1e-3, 0.1] * 4,
    )
    daemon.call("SendFeedback", sent)
    sent = message(
        BATCH,
        column(name="user", ids=ids),
        column(name="price", numbers=[3e38, *floats[:-1]]),
        column(name="ITEM", ids=ids),
        context=[column(name="tags", tokens=tokens, lengths=[len(tokens)])],
    )
    daemon.call("SendFeedback", sent)
    events = check_training_reaches_the_daemon(daemon, "ruled", 2 * BATCH)
    features = [event["features"] for event in events]
    assert [row["user"] for row in features[: len(texts)]] == texts
    assert [row["user"] for row in features[BATCH:]] == ids
    shared = {"price": -3, "ragged": None, 'we"ight': 4}
    assert features[0] == shared | {"user": 'a"b', "item": 0.1, "tags": []}
    assert (features[1]["tags"], features[1]["ragged"], features[2]["ragged"]) == ([0], 2, None)


def test_any_float_is_the_same_number_and_the_same_id(ruled, rules):
    daemon, limit = ruled, 2**53 if rules == 1 else 2**24
    chance = random.Random(1)
    floats = [x for (x,) in struct.iter_unpack("f", chance.randbytes(4000)) if abs(x) < limit]
    floats = floats[: 32 * BATCH]
    columns = [wire.Column(name=name, numbers=floats) for name in ("price", "item")]
    daemon.call("SendFeedback", message(len(floats), *columns))
    check_training_reaches_the_daemon(daemon, "ruled", 32 * BATCH)


def test_lists_and_weighted_ids_are_the_ids_that_were_learned(ruled):
    column = wire.Column
    texts = [b"a|b", b"a|\xff", b"['\xff', 'c']", b" d ", b"{'e': 0.5}", b"NA", b"True", b""]
    weights = [0.5, 2, 1, 0, -1, math.nan, 1 / 3, 3]
    lengths = [2, 0, 1, 5]
    for tags in (
        column(name="tags", tokens=texts, lengths=lengths),
        column(name="Tags", tokens=texts[:4]),
        column(name="tags", tokens=texts, lengths=lengths, weights=weights),
        column(name="tags", ids=[7, 7, -1, 2**62, *range(4)], lengths=lengths, weights=weights),
        column(
            name="tags", numbers=[0.1, 1e-7, math.nan, *range(5)], lengths=lengths, weights=weights
        ),
    ):
        user = column(name="user", tokens=texts[4:], weights=weights[:4])
        price = column(name="price", numbers=[1, 2, 3, 4], weights=[1] * 4)
        for _ in range(4):
            ruled.call("SendFeedback", message(4, tags, user, price))
    events = check_training_reaches_the_daemon(ruled, "ruled", 5 * BATCH)
    assert events[4 * BATCH]["features"]["tags"] == {"0.1": 0.5, "1e-07": 2}


def test_a_column_of_weights_keeps_its_places(serve, clickd):
    feature = "{name: terms, type: ids, weights: shares}"
    (clickd.folder / "terms.yaml").write_text(f"features: [{feature}]\ntrain: {{batch_size: 2}}")
    daemon = serve(clickd, "-c", "terms.yaml", "--cold-start")
    daemon.command("save", "cold")
    terms = wire.Column(name="terms", tokens=[b"a||\xff", b"b"])
    daemon.call("SendFeedback", message(2, terms))
    check_training_reaches_the_daemon(daemon, "cold", 2)
    daemon.call(
        "SendFeedback", message(2, terms, wire.Column(name="SHARES", tokens=[b"2|3|4", b"5"]))
    )
    check_training_reaches_the_daemon(daemon, "cold", 4)


def test_a_json_event_keeps_its_values_and_their_types(serve, clickd, checkpoint, redis):
    daemon = serve(clickd, "--from", checkpoint, "--redis", redis.url)
    values = [2**64 - 1, -(2**63), 17, "17", 1.25, 1e-7, 3.0, True, None, 'a"\n', "é", "\0"]
    sent = [{"price": 2, "user": one, "item": 1, "tags": [one, 5], "x": [one]} for one in values]
    events = [json.dumps({"label": 1, "features": features}, indent=1) for features in sent]
    events += [
        '{"label": -1, "weight": "2", "features": {"price": NaN, "x": -Infinity, "tags": []}}',
        '{"label": false, "weight": null, "features": {"user": 1.50, "tags": "a|b"}}',
        '\ufeff{"label": true, "features": {"price": "1e3", "user": "", "label": 0, "weight": 9}}',
        '{"features": {"price": 123456789012345678901234567890, "item": [3]}, "label": 0.0}',
    ]
    redis.add(STREAM, "json", events)
    events = check_training_reaches_the_daemon(daemon, checkpoint, BATCH)
    assert json.dumps([event["features"] for event in events[: len(sent)]]) == json.dumps(sent)
    missing = {"price": None, "x": None, "tags": [], "user": None, "item": None}
    assert events[len(sent)] == {"label": 0, "weight": 2, "features": missing}


def test_a_model_with_settings_for_its_own_files_can_train_on_it(daemon, config):
    own = ("--set=data.weight=weight", "--set=data.negative_sample_rate=0.5")
    train(daemon.clickd, WEIGHTED, "-c", config, *own, out="sampled")
    daemon.command("load", "sampled")
    daemon.learn(A)
    export(daemon)
    report = daemon.clickd.json("train", "out.jsonl", "--from=sampled", "--out=b")
    assert report["digest"] == daemon.digest()


def test_times_split_by_receipt_and_open_impressions_wait(serve, clickd, checkpoint):
    daemon = serve(clickd, "--from", checkpoint, LONG_WINDOW)
    daemon.send(A)
    first = moment()
    daemon.call("SendFeedback", impressions(B, range(len(B))))
    second = moment()
    daemon.send(C)
    events, until = export(daemon)
    assert brief(events) == brief(A)
    assert export(daemon, "--since", until) == ([], until)
    daemon.call("SendFeedback", clicks(clicked_ids(B, range(len(B)))))
    close_windows(daemon)
    assert exported(daemon, "--since", until) == brief(C + B)
    assert exported(daemon, "--until", first) == brief(A)
    assert exported(daemon, "--since", first, "--until", second) == brief(B)
    assert exported(daemon, "--since", second, "--until", "2999-01-01") == brief(C)


def test_exports_in_a_row_under_feedback_have_each_example_once(serve, clickd, checkpoint):
    daemon = serve(clickd, "--from", checkpoint, "--set=feedback.join_window=20ms", NO_BREAKER)
    sent, found, since = [], [], "0"

    def send():
        rows = [{"label": n % 2, "user": f"u{n}"} for n in range(len(sent), len(sent) + 3)]
        show(daemon, rows[:2], first_id=len(sent))
        daemon.send(rows[2:])
        sent.extend(rows)

    with continuous(send, threads=1):
        for _ in range(8):
            events, since = export(daemon, "--since", since)
            found += brief(events)
    daemon.wait_for(impressions_waiting=0)
    assert sorted(found + exported(daemon, "--since", since)) == sorted(brief(sent))


def test_a_paused_backlog_is_in_it_until_it_is_skipped(serve, clickd, checkpoint):
    daemon = serve(clickd, "--from", checkpoint, SHORT_WINDOW)
    daemon.learn(A)
    daemon.command("pause")
    began = moment()
    daemon.send(B[:5])
    show(daemon, B[5:])
    ended = moment()
    daemon.wait_for(backlog=len(B))
    daemon.send(C)
    done = clickd.run("export", "--state", "state")
    assert brief(parse(done.stdout)) == brief(A + B + C)
    daemon.command("resume", "--skip", "--until", ended)
    assert exported(daemon) == brief(A + C)
    daemon.kill()
    journal = (daemon.state / "journal.mdb").read_bytes()
    assert exported(daemon, "--since", began) == brief(C)
    (daemon.state / "version-1.mdb").unlink()
    assert brief(parse(clickd.run("export", "--state=state", "--out=-").stdout)) == brief(A + C)
    assert (daemon.state / "journal.mdb").read_bytes() == journal


def test_impressions_that_a_load_drops_are_left_out(serve, clickd, checkpoint):
    daemon = serve(clickd, "--from", checkpoint, LONG_WINDOW)
    daemon.learn(A)
    show(daemon, B)
    cut_off = moment()
    show(daemon, C, first_id=100)
    daemon.command("load", checkpoint, "--since", cut_off)
    close_windows(daemon)
    assert exported(daemon) == brief(A + C)


def test_a_range_that_is_trimmed_is_an_error(serve, clickd, checkpoint):
    daemon = serve(clickd, "--from", checkpoint, "--set=feedback.journal_age=1ms")
    early = moment()
    daemon.learn(A)
    daemon.command("save", "commits")
    daemon.wait_for(journal_bytes=0)
    daemon.restart("--from", checkpoint)
    late = moment()
    daemon.send(B)
    for flag in ("--since", "--until"):
        complaint = daemon.command_error("export", flag, early, "--out", "never")
        assert "the journal no longer holds all of that" in complaint
    assert not (clickd.folder / "never").exists()
    assert "no longer holds all of that" in daemon.command_error("export", "--since", checkpoint)
    assert exported(daemon) == exported(daemon, "--since", late) == brief(B)
    assert exported(daemon, "--since", "commits") == brief(B)


def test_it_begins_where_a_checkpoints_data_ends(daemon, checkpoint, other_checkpoint):
    daemon.send(A + B[:5])
    daemon.wait_for(examples_learned=len(A))
    daemon.command("save", "own")
    daemon.learn(B[5:])
    dated = shutil.copytree(checkpoint, daemon.clickd.folder / "2020-01-01")
    (dated / "since").write_text(moment())
    daemon.learn(C)
    daemon.command("load", other_checkpoint)
    daemon.learn(A)
    assert exported(daemon, "--since", checkpoint) == brief(A + B + C + A)
    assert exported(daemon, "--since", "own") == brief(B + C + A)
    assert exported(daemon, "--since", dated) == brief(C + A)
    assert exported(daemon, "--since", other_checkpoint) == brief(A)
    complaint = daemon.command_error("export", "--since", dated.name, status=2)
    assert (
        "both a time and a checkpoint; write ./2020-01-01 or 2020-01-01T00:00:00.000Z" in complaint
    )


def test_it_never_ends_within_what_a_save_has_learned(serve, clickd, checkpoint):
    daemon = serve(clickd, "--from", checkpoint, LONG_WINDOW)
    show(daemon, A)
    close_windows(daemon)
    daemon.wait_for(backlog=0)
    daemon.restart("--from", checkpoint, LONG_WINDOW)
    show(daemon, B, first_id=100)
    after_b = moment()
    daemon.learn(C)
    daemon.command("save", "own")
    assert exported(daemon, "--since", "own") == []
    close_windows(daemon)
    complaint = daemon.command_error("export", "--since", "own", "--until", after_b)
    assert "would be learned twice" in complaint
    assert exported(daemon, "--since", "own") == brief(B)


@pytest.mark.parametrize(
    ("name", "unpack"),
    [
        ("day.jsonl.gz", gzip.decompress),
        ("DAY.GZ", gzip.decompress),
        ("day.jsonl.zst", lambda data: pa.input_stream(pa.py_buffer(data), "zstd").read()),
        ("day.2026-03-01", bytes),
    ],
)
def test_the_file_is_what_its_name_says_and_its_owners_alone(daemon, clickd, name, unpack):
    path = clickd.folder / name
    path.touch(0o666)
    words = ("export", "--state=state", "--until")
    clickd.run(*words, moment(), "--out", name, umask=0)
    assert unpack(path.read_bytes()) == b""
    daemon.command("pause")
    chance = random.Random(1)
    daemon.send([{"label": 1, "user": chance.randbytes(1000).hex()} for _ in range(300)])
    end = moment()
    clickd.run(*words, end, "--out", name, umask=0)
    assert unpack(path.read_bytes()).decode() == clickd.run(*words, end).stdout != ""
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_compressed_file_on_a_full_disk_is_an_error(daemon, clickd):
    daemon.send(A)
    (clickd.folder / "full.gz").symlink_to("/dev/full")
    assert "full.gz: No space left" in daemon.command_error("export", "--out", "full.gz")


def test_a_failed_write_leaves_what_was_there(daemon, clickd):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    daemon.command("pause")
    context = wire.Column(name="user", tokens=[b"u" * 50000])
    daemon.call("SendFeedback", message(10000, context=[context]))
    folder = clickd.folder / "days"
    folder.mkdir()
    (folder / "day").write_text("yesterday")
    words = ("export", "--state", daemon.state, "--out", folder / "day")
    assert "day: File too large" in clickd.error(*words, preexec_fn=limit_files)
    assert (os.listdir(folder), (folder / "day").read_text()) == (["day"], "yesterday")
    line = clickd.command_line(*words)

    def interrupt():
        """The complaint, or nothing if the export had ended before the signal came."""
        (folder / "day").write_text("yesterday")
        with subprocess.Popen(line, env=clickd.environment, stderr=subprocess.PIPE) as process:
            wait_until(
                lambda: len(os.listdir(folder)) == 2 or process.poll() is not None, "a draft"
            )
            process.send_signal(signal.SIGTERM)
            log = process.stderr.read()
        return log if process.returncode else b""

    assert b"stopped by a signal" in (interrupt() or interrupt() or interrupt())
    assert (os.listdir(folder), (folder / "day").read_text()) == (["day"], "yesterday")


def test_a_link_and_a_pipe_are_written_through(daemon, clickd):
    daemon.send(A)
    (clickd.folder / "real").touch()
    (clickd.folder / "out.jsonl").symlink_to("real")
    assert exported(daemon) == brief(parse((clickd.folder / "real").read_text())) == brief(A)
    os.mkfifo(clickd.folder / "pipe")
    with open(os.open(clickd.folder / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        daemon.command("export", "--out", "pipe", "--until", moment())
        assert brief(parse(pipe.read())) == brief(A)
    assert "state: Is a directory" in daemon.command_error("export", "--out", "state")
    assert "no/day: No such file" in daemon.command_error("export", "--out", "no/day")


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("--state a --since yesterday", 2, '--since: "yesterday" is not a time'),
        ("--state a --since 1h --until 2h", 2, "--until is before --since"),
        ("--state a --out=", 2, "--out needs"),
        ("--state a --out day.csv", 2, "cannot be written as .csv"),
        ("--state a --out day.Parquet", 2, "cannot be written as .parquet"),
        ("--state a --out day.tsv.gz", 2, "cannot be written as .tsv"),
        ("--state a --out day.jsonl.xz", 2, "cannot be written as .xz"),
        ("--out b", 2, "export needs --state"),
        ("--state a --out b", 1, "a is not a daemon's state folder"),
    ],
)
def test_wrong_arguments_are_named_and_make_no_file(clickd, words, status, cause):
    assert cause in clickd.error("export", *words.split(), status=status)
    assert os.listdir(clickd.folder) == []
