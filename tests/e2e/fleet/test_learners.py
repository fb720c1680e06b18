"""One learner at a time, and how the next takes over."""

import shutil

import grpc
import pytest

from support.daemon import Daemon
from support.fleet import frozen
from support.impressions import LONG_WINDOW, SHORT_WINDOW, impressions, json_click, json_impression
from support.program import wait_until
from support.traffic import BATCH, json_event, make_rows, train

STREAM, LEASE = "clickd:{shop}:feedback", "clickd:{shop}:lease"
GENERATIONS = "clickd:{shop}:generations"
SHORT_LEASE, LONG_LEASE = "--set=fleet.lease=1s", "--set=fleet.lease=1h"
SNAPSHOTS = ("--set=rollout.snapshot_every=1h", "--set=rollout.snapshot_folder=snapshots")


def start_successor(fleet, redis, checkpoint):
    for _ in range(2):  # a Redis that was held up accepts, and then reads, the last one's renewals
        redis("PING")
    wait_until(lambda: not redis("EXISTS", LEASE), "the lease to end")
    words = ["--from", checkpoint, "--publish", *fleet.words, LONG_LEASE]
    fleet.learner = fleet.serve(fleet.clickd, *words, state="successor")
    return fleet.learner


def test_a_second_learner_is_refused_until_the_first_has_stopped(make_fleet, clickd, checkpoint):
    fleet = make_fleet()
    second = Daemon(clickd, ("--from", checkpoint, "--publish", *fleet.words), "second")
    message = clickd.error(*second.serve_words(*second.words))
    assert 'another learner has the lease of "shop"' in message
    assert fleet.learner.wait_for(lease="held", role="learner")["problems"] == []

    fleet.learner.stop()
    fleet.replicas[0].wait_for_status(lambda s: "no learner" in str(s["problems"]), "the alarm")
    fleet.learner = fleet.serve(clickd, *second.words, state="second")
    fleet.send()
    fleet.converge()


def test_one_that_was_frozen_past_its_lease_writes_nothing(make_fleet, redis, other_checkpoint):
    fleet = make_fleet(SHORT_LEASE, "--set=fleet.keep_old=1ms")
    old = fleet.learner
    old.send(make_rows(200 * BATCH))
    with frozen(old.process):
        new = start_successor(fleet, redis, other_checkpoint)
        fleet.send(fleet.replicas[0])
        fleet.converge()
        wait_until(lambda: redis("HLEN", GENERATIONS) == 1, "the old generation to go")
        last = new.wait_for(published_step=new.status()["step"])
        fleet.replicas[0].wait_for(rows=last["rows"])  # this count may come in an update of its own
        wait_until(lambda: redis("XLEN", STREAM) == 1, "the stream to be settled")
        before = content_of(redis)

    old.wait_for(lease="lost")
    status = old.wait_for(lease="lost", backlog=0)  # a status reads its problems before the lease
    assert "takes no feedback and publishes nothing" in status["problems"][0]
    assert status["examples_accepted"] == 200 * BATCH
    with pytest.raises(grpc.RpcError, match="another learner has the lease"):
        old.send(make_rows(BATCH))
    assert len(old.scores(make_rows(3))) == 3
    old.stop()
    assert content_of(redis) == before
    fleet.converge()


def content_of(redis):
    read = {b"hash": ("HGETALL",), b"string": ("GET",), b"set": ("SMEMBERS",)}
    read |= {b"stream": ("XRANGE", "-", "+")}
    commands = {key: read[redis("TYPE", key)] for key in redis("KEYS", "*")}
    return {key: sorted(redis(first, key, *rest)) for key, (first, *rest) in commands.items()}


def take_a_snapshot(learner, is_settled=lambda: True):
    """By a restart with a short period, which then gives way to the long one."""
    words, step = learner.words, learner.status()["step"]
    learner.restart(*words, "--set=rollout.snapshot_every=1s")
    status = learner.wait_for_status(lambda s: (s["snapshot"] or {}).get("step") == step, "it")
    wait_until(is_settled, "what the snapshot has learned to be trimmed")
    learner.restart(*words)
    return status["snapshot"]["path"]


def lose_with_its_disk(learner):
    learner.kill()
    shutil.rmtree(learner.state)


def test_a_successor_on_an_empty_disk_ends_on_the_undisturbed_digest(
    make_fleet, redis, clickd, checkpoint
):
    fleet, rows = make_fleet(SHORT_LEASE, *SNAPSHOTS), make_rows(12 * BATCH)
    [replica] = fleet.replicas
    fleet.learner.wait_for(snapshots_taken=1)  # or that of the start may stand in for the later one

    def send(first, end):
        for at in range(first, end, 12):  # so that a step ends within an entry
            replica.send(rows[at : at + 12])

    send(0, 60)
    fleet.learner.wait_for(examples_accepted=60, examples_learned=48)
    send(60, 72)
    fleet.learner.wait_for(examples_accepted=72, examples_learned=64)
    snapshot = take_a_snapshot(fleet.learner, lambda: redis("XLEN", STREAM) == 1)
    send(72, 120)
    fleet.learner.wait_for(examples_accepted=120)
    lose_with_its_disk(fleet.learner)
    send(120, len(rows))

    successor = start_successor(fleet, redis, snapshot)
    successor.wait_for(step=32, backlog=0, redis_gaps=0)
    assert successor.digest() == train(clickd, rows, "--from", checkpoint)["digest"]
    fleet.converge()
    assert len(redis("XINFO", "GROUPS", STREAM)) == 2, "its own, and the snapshot's"


def test_a_successor_keeps_forgotten_what_was_forgotten_after_the_snapshot(make_fleet, redis):
    fleet = make_fleet(SHORT_LEASE, *SNAPSHOTS, replicas=0)
    ann, bob = ([row | {"user": name} for row in make_rows(BATCH)] for name in ("ann", "bob"))
    redis.add(STREAM, "json", map(json_event, ann))
    fleet.learner.wait_for(step=21)
    snapshot = take_a_snapshot(fleet.learner)
    redis.add(STREAM, "json", map(json_event, ann + bob))
    fleet.learner.wait_for(step=23)
    fleet.learner.command("forget", "user", "ann")
    lose_with_its_disk(fleet.learner)

    successor = start_successor(fleet, redis, snapshot)
    successor.wait_for(examples_learned=BATCH, examples_dropped=BATCH, backlog=0)
    unknown = [successor.predict([{"user": name}]).unknown_ids for name in ("ann", "bob", "cy")]
    assert unknown[0] == unknown[2] == unknown[1] + 1
    redis.add(STREAM, "json", map(json_event, ann))
    successor.wait_for(examples_learned=2 * BATCH)


def test_impressions_that_waited_at_the_snapshot_get_their_clicks(make_fleet, redis):
    fleet = make_fleet(SHORT_LEASE, LONG_WINDOW, *SNAPSHOTS, replicas=0)
    shown, labelled = make_rows(BATCH), make_rows(BATCH, seed=2)
    redis.add(STREAM, "json", [json_impression(row, f"i{i}") for i, row in enumerate(shown)])
    redis.add(STREAM, "json", [json_click("i0"), *map(json_event, labelled)])
    fleet.learner.wait_for(impressions_waiting=BATCH, step=21)
    snapshot = take_a_snapshot(fleet.learner)
    lose_with_its_disk(fleet.learner)
    redis.add(STREAM, "json", [json_click("i1")])

    successor = start_successor(fleet, redis, snapshot)
    successor.wait_for(impressions_waiting=BATCH, clicks_joined=2, examples_learned=0, backlog=0)
    successor.restart(*successor.words, SHORT_WINDOW)
    successor.wait_for(examples_learned=BATCH, clicks_learned=2, step=22)


def test_a_snapshot_amid_the_labels_of_one_entry_has_each_learned_once(make_fleet, redis):
    fleet = make_fleet(SHORT_LEASE, "--set=feedback.join_window=1s", *SNAPSHOTS)
    [replica], rows = fleet.replicas, make_rows(4 * BATCH)
    shown = 2 * BATCH + 5
    replica.call("SendFeedback", impressions(rows[:7], range(7)))
    replica.call("SendFeedback", impressions(rows[7:shown], range(7, shown)))
    fleet.learner.wait_for(step=22, examples_accepted=shown)
    snapshot = take_a_snapshot(fleet.learner)
    lose_with_its_disk(fleet.learner)

    successor = start_successor(fleet, redis, snapshot)
    replica.call("SendFeedback", impressions(rows[shown:], range(shown, len(rows))))
    successor.wait_for(step=24, examples_learned=2 * BATCH, backlog=0)


def test_a_snapshot_amid_the_events_of_one_record_has_each_learned_once(
    make_fleet, redis, checkpoint
):
    fleet = make_fleet(SHORT_LEASE, *SNAPSHOTS, replicas=0)
    rows, sent = make_rows(3 * BATCH), 2 * BATCH + 5
    redis.add(STREAM, "json", map(json_event, rows[:3]))
    fleet.learner.wait_for(backlog=3)
    add_all = "for _, event in ipairs(ARGV) do redis.call('XADD', KEYS[1], '*', 'json', event) end"
    redis("EVAL", add_all, 1, STREAM, *map(json_event, rows[3:sent]))
    fleet.learner.wait_for(step=22, backlog=5)
    snapshot = take_a_snapshot(fleet.learner)
    lose_with_its_disk(fleet.learner)

    redis.add(STREAM, "json", map(json_event, rows[sent:]))
    successor = start_successor(fleet, redis, snapshot)
    successor.wait_for(step=23, examples_learned=BATCH, backlog=0)
    assert successor.digest() == train(fleet.clickd, rows, "--from", checkpoint)["digest"]


def test_a_replaced_learner_saves_no_snapshot_and_cannot_come_back(make_fleet, redis, clickd):
    fleet = make_fleet(SHORT_LEASE, *SNAPSHOTS, "--set=rollout.snapshot_every=2s", replicas=0)
    old = fleet.learner
    snapshot = old.wait_for(snapshots_taken=1)["snapshot"]["path"]
    old.send(make_rows(BATCH))
    old.wait_for(step=21)
    with frozen(old.process):
        successor = start_successor(fleet, redis, snapshot)
        for step in (21, 22):  # by then the old one's next snapshot is due
            successor.send(make_rows(BATCH, seed=step))
            successor.wait_for_status(
                lambda s, n=step: (s["snapshot"] or {}).get("step") == n, "it"
            )
        saved = sorted((clickd.folder / "snapshots").glob("snapshot-*"))
    old.wait_for(lease="lost")
    old.stop()
    assert sorted((clickd.folder / "snapshots").glob("snapshot-*")) == saved

    successor.stop()
    # It would wait for Redis's answer for only a third of a short lease, and then start without.
    assert "has taken over the fleet" in clickd.error(*old.serve_words(*old.words, LONG_LEASE))
    successor.start()
    successor.wait_for(lease="held", step=22)


def test_a_load_is_followed_by_a_snapshot_at_once_and_old_ones_go(make_fleet, other_checkpoint):
    learner = make_fleet(*SNAPSHOTS, "--set=rollout.snapshots_kept=1", replicas=0).learner
    learner.wait_for(snapshots_taken=1)
    learner.command("load", other_checkpoint, "--force")
    assert learner.wait_for(snapshots_taken=2)["snapshot"]["step"] == 30
    folder = learner.clickd.folder / "snapshots"
    wait_until(lambda: len(list(folder.iterdir())) == 1, "the first to be removed")
