"""train and feed on an export: sampling is corrected once, and a checkpoint knows where it ends."""

import json
import shutil

import pytest

from support.impressions import SHORT_WINDOW, show
from support.traffic import BATCH, CONFIG, make_rows, train, write_csv

ROWS, MORE = make_rows(160, seed=7), make_rows(160, seed=8)
SAMPLED = ("--set=data.negative_sample_rate=0.5", "--set=feedback.negative_sample_rate=0.25")
NIGHT = ("train", "day.jsonl", "--from", "nightly", "--out", "nightly")


def export(daemon, *words):
    return daemon.command("export", "--out", "day.jsonl", *words)["until"]


def since(folder):
    return (folder / "since").read_text().strip()


def content(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def nightly(clickd, checkpoint):
    return shutil.copytree(checkpoint, clickd.folder / "nightly")


@pytest.mark.parametrize(
    ("data", "columns"),
    [
        ("", {}),
        ("label: clicked, weight: w", {"clicked": "label", "w": "one"}),
        ("label: clicks, count: shown", {"clicks": "label", "shown": "one"}),
    ],
)
def test_each_night_reaches_the_daemon_s_weights(serve, clickd, data, columns):
    (clickd.folder / "config.yaml").write_text(f"{CONFIG}data: {{{data}}}")
    first = [row | {new: row.get(old, 1) for new, old in columns.items()} for row in make_rows(64)]
    train(clickd, first, "-c", "config.yaml", SAMPLED[0], out="nightly")
    daemon = serve(clickd, "--from", "nightly", SAMPLED[1])
    for rows in (ROWS, MORE):
        daemon.learn(rows)
        until = export(daemon, "--since", "nightly")
        assert clickd.json(*NIGHT)["digest"] == daemon.digest()
        assert since(clickd.folder / "nightly") == until


def test_an_export_that_is_empty_or_learned_leaves_the_model(daemon, nightly):
    clickd = daemon.clickd
    daemon.learn(ROWS)
    export(daemon)
    clickd.run(*NIGHT)
    before = content(nightly)
    assert "has already learned all up to" in clickd.error(*NIGHT)
    export(daemon, "--since", "nightly")
    assert "nightly is as it was" in clickd.error(*NIGHT)
    assert content(nightly) == before


def test_an_export_that_was_given_no_start_is_not_learned_again(daemon, nightly):
    daemon.learn(ROWS)
    export(daemon)
    daemon.clickd.run(*NIGHT)
    before = content(nightly)
    daemon.learn(MORE)
    export(daemon)
    assert "export again with --since" in daemon.clickd.error(*NIGHT)
    assert content(nightly) == before


@pytest.mark.parametrize("joined", [False, True], ids=["labelled", "joined"])
def test_what_a_daemon_had_learned_at_a_save_is_not_learned_again(
    serve, clickd, checkpoint, joined
):
    daemon = serve(clickd, "--from", checkpoint, SHORT_WINDOW)
    rows = ROWS[: 3 * BATCH + 5]  # the save's place lies within this message
    show(daemon, rows) if joined else daemon.send(rows)
    daemon.wait_for(examples_accepted=len(rows), backlog=5)
    daemon.command("save", "nightly")
    before, day = content(clickd.folder / "nightly"), clickd.folder / "day.jsonl"
    daemon.learn(MORE[: BATCH - 5])
    export(daemon)
    lines = day.read_text().splitlines(keepends=True)
    for learned, words in [(3 * BATCH, ()), (1, ("--skip-bad-rows", "--set=train.shuffle=true"))]:
        day.write_text("".join(lines[3 * BATCH - learned :]))
        assert f"begins {learned} examples before" in clickd.error(*NIGHT, *words)
    assert content(clickd.folder / "nightly") == before

    other = serve(clickd, "--from", checkpoint, state="other")
    assert other.post("/v1/feedback", lines[0])[0] == 200
    other.command("export", "--out", "other.jsonl")
    clickd.run("train", "other.jsonl", "--from=nightly", "--out=new")
    day.write_text(lines[0].replace(':0"}', '-0"}'))
    assert "is not as `clickd export` writes it" in clickd.error(*NIGHT)
    day.write_text("".join(lines[3 * BATCH :]))
    assert clickd.json(*NIGHT)["digest"] == daemon.digest()


def test_since_is_the_latest_end_of_all_that_was_learned(daemon, nightly):
    clickd = daemon.clickd
    daemon.learn(ROWS)
    first = export(daemon)
    (clickd.folder / "day.jsonl").rename(clickd.folder / "first.jsonl")
    daemon.learn(MORE)
    last = export(daemon, "--since", first)
    other = write_csv(clickd.folder / "other.csv", ROWS)
    on = ("train", "--from=nightly", "--out=new")

    clickd.run(*on, other)
    assert not (clickd.folder / "new/since").exists()
    clickd.run(*on, "first.jsonl", "--valid=day.jsonl", "--set=train.epochs=30")
    assert since(clickd.folder / "new") == first
    clickd.run(*on, "day.jsonl", "first.jsonl", other, "--set=train.shuffle=true")
    assert since(clickd.folder / "new") == last
    done = clickd.run("train", other, "--from=new", "--out=new")
    assert since(clickd.folder / "new") == last
    assert last in done.stderr


def test_a_run_within_an_export_does_not_claim_its_end(daemon, nightly):
    clickd, day = daemon.clickd, daemon.clickd.folder / "day.jsonl"
    (nightly / "since").write_text("2020-01-01")
    daemon.learn(ROWS)
    until, whole = export(daemon), day.read_text()
    day.write_text(whole + json.dumps(json.loads(whole.splitlines()[0]) | {"label": 7}))
    clickd.error(*NIGHT, "--set=train.checkpoint_every=2")
    assert since(clickd.folder / "nightly.unfinished") == "2020-01-01T00:00:00.000Z"
    day.write_text(whole)
    assert clickd.json(*NIGHT, "--resume")["digest"] == daemon.digest()
    assert since(nightly) == until


def test_an_export_in_long_streaks_is_learned_only_shuffled(daemon, nightly):
    daemon.command("pause")
    daemon.send(sorted(make_rows(600), key=lambda row: row["label"]))
    until, before = export(daemon), content(nightly)
    assert "train.shuffle" in daemon.clickd.error(*NIGHT)
    assert content(nightly) == before
    daemon.clickd.run(*NIGHT, "--set=train.shuffle=true")
    assert since(nightly) == until


@pytest.mark.parametrize("by_redis", [False, True], ids=["gRPC", "Redis"])
def test_what_is_fed_is_corrected_by_no_rate_of_the_daemon_s(
    serve, clickd, config, checkpoint, redis, by_redis
):
    first = serve(clickd, "--from", checkpoint, *SAMPLED)
    first.learn(ROWS)
    export(first)
    exported = first.digest()
    second = serve(clickd, "--from", checkpoint, *SAMPLED, "--redis", redis.url, state="second")
    way = ("-c", config, "--redis", redis.url) if by_redis else ("--server", second.address)

    clickd.run("feed", "day.jsonl", *way)
    second.wait_for(examples_accepted=len(ROWS), backlog=0)
    assert second.digest() == exported
    full = "--set=data.negative_sample_rate=1"
    expected = train(clickd, MORE, "--from=saved", full)["digest"]
    clickd.run("feed", "train.csv", *way, full)
    second.wait_for(examples_accepted=len(ROWS + MORE), backlog=0)
    assert second.digest() == expected


@pytest.mark.parametrize("section", ["data", "feedback"])
def test_feed_to_redis_takes_a_config_s_rate_for_no_file_s(clickd, redis, section):
    (clickd.folder / "c.yaml").write_text(f"{CONFIG}{section}: {{negative_sample_rate: 0.5}}")
    words = ("feed", write_csv(clickd.folder / "a.csv", ROWS), "-c", "c.yaml", "--redis", redis.url)
    assert "is not stated" in clickd.error(*words, status=2)
    assert redis("DBSIZE") == 0
