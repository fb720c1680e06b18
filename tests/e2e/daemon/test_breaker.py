"""The circuit breaker at its defaults. tests/unit/daemon/test_breaker.c has the long runs."""

import itertools

import pytest
from test_export import brief, export, exported
from test_storage_limits import MIB, SMALL_JOURNAL, is_accepted

from support import wire
from support.bits import spoil
from support.impressions import LONG_WINDOW, SHORT_WINDOW, impressions, show
from support.program import ROOT, Clickd, wait_until
from support.traffic import BATCH, make_rows, moment, train

SOUND, LATER = make_rows(100 * BATCH, seed=21), make_rows(20 * BATCH, seed=22)
REQUESTS = make_rows(500, seed=23)
STALL, FLOOD = ([row | {"label": label} for row in make_rows(160 * BATCH)] for label in (0, 1))
WAYS = {"labelled": (), "joined": (SHORT_WINDOW,)}


@pytest.fixture(scope="module")
def trained(tmp_path_factory, config):
    clickd = Clickd(tmp_path_factory.mktemp("trained"))
    train(clickd, make_rows(400 * BATCH, seed=20), "-c", config)
    return clickd.folder / "trained"


def trickle(daemon, rows, way="labelled", first_id=0):
    """In small messages, so that the learner does not have the whole fault before it at once."""
    for at in range(0, len(rows), 2 * BATCH):
        part = rows[at : at + 2 * BATCH]
        daemon.send(part) if way == "labelled" else show(daemon, part, first_id + at)


def settle(daemon):
    def all_is_learned(status):
        return status["backlog"] < BATCH and status["impressions_waiting"] == 0

    return daemon.wait_for_status(all_is_learned, "the end of the backlog")


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("fault", "cause"), [(STALL, "have stalled"), (FLOOD, "flood in")], ids=["stall", "flood"]
)
def test_learning_halts_before_the_mean_score_has_moved_a_tenth(
    serve, clickd, trained, way, fault, cause
):
    daemon = serve(clickd, "--from", trained, *WAYS[way])
    trickle(daemon, SOUND, way)
    assert settle(daemon)["problems"] == []
    before = daemon.scores(REQUESTS).mean()
    trickle(daemon, fault, way, len(SOUND))
    status = daemon.wait_for(learning="halted", breaker="tripped", breaker_trips=1)
    assert f"clicks {cause}" in status["problems"][0]
    assert status["backlog"] > 0.9 * len(fault)
    assert daemon.scores(REQUESTS).mean() == pytest.approx(before, rel=0.1)
    assert daemon.metric('clickd_breaker{state="tripped"}') == 1
    assert daemon.http("/readyz")[0] == 200


def test_without_it_the_same_fault_ruins_the_scores(serve, clickd, trained):
    daemon = serve(clickd, "--from", trained, "--set=feedback.breaker.enabled=false")
    before = daemon.scores(REQUESTS).mean()
    assert daemon.learn(STALL)["breaker"] == "off"
    assert daemon.scores(REQUESTS).mean() < before / 2


@pytest.fixture
def tripped(serve, clickd, trained):
    daemon = serve(clickd, "--from", trained)
    assert daemon.learn(SOUND)["breaker"] == "armed"
    daemon.send(FLOOD)
    assert daemon.wait_for(breaker="tripped")["backlog"] == len(FLOOD)
    return daemon


def assert_has_learned(daemon, checkpoint, rows):
    assert daemon.digest() == train(daemon.clickd, rows, "--from", checkpoint, out="same")["digest"]


@pytest.mark.parametrize("harmed", [b"wide.bias", b"notes"])
def test_a_halt_outlasts_a_repair_at_the_start(tripped, harmed):
    tripped.stop()
    spoil(tripped.state / "version-1.mdb", harmed)
    tripped.start()
    status = tripped.wait_for(repairs=1, breaker="tripped")
    assert status["learning"] == "halted" and status["backlog"] >= len(FLOOD)
    if harmed != b"notes":
        assert status["backlog"] == len(FLOOD)


def test_a_halt_outlasts_a_crash_and_skipping_leaves_the_bad_span_out(tripped, trained):
    tripped.wait_for(committed_step=tripped.status()["step"])
    tripped.crash_and_restart()
    assert "clicks flood in" in tripped.wait_for(learning="halted")["problems"][0]
    tripped.command("resume", "--skip")
    status = tripped.learn(LATER)
    assert (status["examples_dropped"], status["breaker_trips"]) == (len(FLOOD), 1)
    assert (status["learning"], status["problems"]) == ("running", [])
    assert_has_learned(tripped, trained, SOUND + LATER)


def test_resuming_vouches_for_what_waits(tripped, trained):
    tripped.send(LATER)
    tripped.command("resume")
    assert tripped.wait_for(backlog=0)["breaker_trips"] == 1
    train(tripped.clickd, SOUND, "--from", trained, out="sound")
    train(tripped.clickd, FLOOD, "--from=sound", out="flooded")  # one file would count as sorted
    assert_has_learned(tripped, "flooded", LATER)


def test_it_trips_again_if_the_fault_goes_on_after_a_skip(tripped, trained):
    tripped.command("resume", "--skip")
    tripped.send(FLOOD)
    tripped.wait_for(breaker="tripped", breaker_trips=2)
    assert_has_learned(tripped, trained, SOUND)


def test_a_load_drops_what_is_held_unless_it_catches_up(tripped, trained):
    assert tripped.command("load", trained, "--catch-up")["learning"] == "halted"
    assert_has_learned(tripped, trained, SOUND)
    report = tripped.command("load", trained, "--force")
    assert (report["learning"], report["examples_dropped"]) == ("running", len(FLOOD))
    tripped.learn(LATER)
    assert_has_learned(tripped, trained, LATER)


def test_what_a_load_since_a_later_time_drops_stays_dropped(tripped, trained):
    tripped.command("load", trained, "--since", moment(), "--force")
    tripped.learn(LATER)
    assert tripped.command("export", "--out", "rows.jsonl")["examples"] == len(SOUND + LATER)


@pytest.mark.parametrize("way", WAYS)
def test_an_export_ends_before_what_is_held_and_the_next_goes_on_there(serve, clickd, trained, way):
    daemon = serve(clickd, "--from", trained, *WAYS[way])
    trickle(daemon, SOUND, way)
    settle(daemon)
    daemon.send(FLOOD) if way == "labelled" else show(daemon, FLOOD, len(SOUND))
    events, until = export(daemon)
    assert brief(events) == brief(SOUND)
    daemon.wait_for(breaker="tripped", impressions_waiting=0)
    assert exported(daemon, "--until", moment()) == brief(SOUND)
    daemon.command("pause")
    assert exported(daemon) == brief(SOUND)
    daemon.stop()
    assert exported(daemon) == brief(SOUND)
    daemon.start()
    daemon.command("resume")
    assert exported(daemon, "--since", until) == brief(FLOOD)


def test_an_export_leaves_out_what_a_stopped_daemon_was_in_doubt_about(serve, clickd, trained):
    daemon = serve(clickd, "--from", trained, "--set=feedback.breaker.patience=1h")
    daemon.learn(LATER)
    daemon.command("save", "committed")
    daemon.send(FLOOD[: 3 * BATCH])
    daemon.wait_for(breaker="holding")
    daemon.stop()
    assert exported(daemon) == brief(LATER)
    daemon.start()
    daemon.learn(SOUND)
    daemon.stop()
    assert exported(daemon) == brief(LATER + FLOOD[: 3 * BATCH] + SOUND)


def test_a_watched_checkpoint_leaves_the_halt_to_the_operator(tripped, trained):
    folder = tripped.clickd.folder / "watched"
    folder.mkdir()
    tripped.restart(f"--set=rollout.watch={folder}", "--set=rollout.watch_every=10ms")
    train(tripped.clickd, SOUND, "--from", trained, "--set=train.batch_size=32", out="watched/new")
    status = tripped.wait_for(watch_loads=1, breaker="tripped", examples_dropped=0)
    assert status["backlog"] == len(FLOOD)
    tripped.command("resume", "--skip")
    tripped.learn(LATER)
    assert_has_learned(tripped, folder / "new", LATER)


def test_a_short_odd_spell_is_held_and_then_learned(serve, clickd, trained):
    daemon = serve(clickd, "--from", trained, "--set=feedback.breaker.patience=1h")
    daemon.send(FLOOD[: 3 * BATCH])
    assert daemon.wait_for(breaker="holding")["learning"] == "running"
    assert daemon.learn(SOUND)["breaker_trips"] == 0
    assert_has_learned(daemon, trained, FLOOD[: 3 * BATCH] + SOUND)


def test_a_fault_after_which_nothing_comes_trips_it_once_patience_ends(serve, clickd, trained):
    daemon = serve(clickd, "--from", trained, "--set=feedback.breaker.patience=20ms")
    daemon.send(FLOOD[: 20 * BATCH])
    daemon.wait_for(breaker="tripped")


def test_it_does_not_wait_for_labels_that_a_full_journal_keeps_out(serve, clickd, trained):
    daemon = serve(clickd, "--from", trained, "--set=feedback.join_window=300ms")
    show(daemon, SOUND, first_id=len(LATER))  # for the join to know how many clicks are usual
    daemon.wait_for(examples_learned=len(SOUND))
    daemon.restart(LONG_WINDOW, SMALL_JOURNAL, "--set=feedback.breaker.patience=1h")
    shown = LATER[: 7 * BATCH]  # too few to prove a stall, once they are labelled
    daemon.call("SendFeedback", impressions(shown, range(len(shown))))
    padding = [wire.Column(name="padding", tokens=[bytes(MIB // 4)])]
    messages = (impressions(LATER[:1], [-n], context=padding) for n in itertools.count(1))
    while daemon.status()["impressions_cut_short"] == 0:
        is_accepted(daemon, next(messages))
    assert daemon.wait_for(breaker="holding")["examples_learned"] == len(SOUND)
    daemon.restart(*daemon.words, "--set=feedback.breaker.patience=20ms")
    for message in itertools.islice(messages, 2):
        wait_until(lambda message=message: is_accepted(daemon, message), "room in the journal")
    assert daemon.status()["examples_learned"] >= len(SOUND + shown)


@pytest.mark.parametrize(
    ("example", "files", "rows"),
    [
        ("criteo", ["criteo/train.tsv.gz", "criteo/test.tsv.gz"], 29015),
        ("avazu", ["avazu/stream.csv.gz"], 43253),
    ],
)
def test_real_logs_never_trip_it(serve, clickd, real_data, example, files, rows):
    config = ROOT / "ops" / "examples" / f"{example}.yaml"
    daemon = serve(clickd, "--cold-start", "-c", config, "--set=feedback.flush_after=50ms")
    clickd.run(
        "feed", *(real_data / name for name in files), "-c", config, "--server", daemon.address
    )
    status = daemon.wait_for_status(lambda s: s["backlog"] == 0 or s["breaker_trips"], "the end")
    assert (status["examples_learned"], status["breaker"]) == (rows, "armed")
