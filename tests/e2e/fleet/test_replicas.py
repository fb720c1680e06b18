"""What a replica does, and what it refuses."""

import json
import subprocess
from subprocess import PIPE

import grpc
import numpy as np
import pytest

from support import wire
from support.bits import row_bytes, spoil
from support.daemon import Daemon
from support.fleet import QUICK, Fleet, frozen, wait_for_link
from support.program import wait_until
from support.traffic import (
    BATCH,
    NORMALIZED_DIN,
    assert_same_scores,
    buckets_of,
    json_event,
    make_rows,
    train,
)


def lookups(daemon, tier):
    return daemon.metric(f'clickd_row_lookups_total{{tier="{tier}"}}')


def ids_in(rows):
    ids = {(name, row[name]) for row in rows for name in ("user", "item")}
    ids |= {("tags", tag) for row in rows for tag in row["tags"]}
    return ids | {("price", bucket) for row in rows for bucket in buckets_of(row["price"])}


def wait_until_held(replica, rows):
    """A worker does not keep the rows that it has read if another thread has their lock."""

    def needs_no_redis():
        before = lookups(replica, "redis")
        replica.predict(rows)
        return lookups(replica, "redis") == before

    wait_until(needs_no_redis, "the rows to be kept")


def test_it_reads_through_to_redis_once_and_then_has_the_row_on_disk(
    make_fleet, clickd_on_each_device, redis
):
    fleet, rows = make_fleet(replicas=0), make_rows(100, seed=101)
    replica = fleet.add_replica(clickd=clickd_on_each_device)
    device, expected = replica.clickd.device, fleet.learner.predict(rows)
    assert expected.unknown_ids == 0
    wait_for_link(replica)
    before = lookups(replica, "redis")
    assert_same_scores(device, replica.scores(rows), expected.scores)
    asked = lookups(replica, "redis") - before
    assert asked > 100 and lookups(replica, "store") == 0
    wait_until_held(replica, rows)

    fleet.learner.stop()
    redis.stop()
    replica.restart()
    assert_same_scores(device, replica.scores(rows), expected.scores)
    assert (lookups(replica, "store"), lookups(replica, "redis")) == (asked, 0)
    status = replica.wait_for(redis="disconnected", role="replica", step=20)
    assert "following the learner" in status["problems"][0]


def test_a_frozen_redis_degrades_ids_and_none_of_that_is_remembered(make_fleet, redis):
    fleet = make_fleet(replicas=0)
    replica = fleet.add_replica("--set=fleet.budget=50ms")
    known, wanted = make_rows(20, seed=101), make_rows(40, seed=101)
    wait_until(lambda: fleet.agrees(replica, known), "the first rows")
    wait_until_held(replica, known)
    before = replica.status()["degraded_ids"]
    new = ids_in(wanted) - ids_in(known)

    with frozen(redis.process):
        replies = [replica.predict(wanted) for _ in range(3)]
    for reply in replies:
        assert (reply.degraded_ids, reply.unknown_ids) == (len(new), 0)
        assert reply.scores[:20] == fleet.learner.predict(known).scores
    assert replica.status()["degraded_ids"] == before + 3 * len(new)
    wait_until(lambda: fleet.agrees(replica, wanted), "the rows that were missed")


def test_the_predict_command_waits_for_rows_rather_than_print_degraded_scores(make_fleet, redis):
    fleet = make_fleet(replicas=0)
    replica, rows = fleet.add_replica("--set=fleet.budget=50ms"), make_rows(40, seed=101)
    wait_until(lambda: fleet.agrees(replica, rows[:2]), "the first rows")
    clickd = replica.clickd
    (clickd.folder / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    words = clickd.command_line("predict", "--server", replica.address, "rows.jsonl")
    with frozen(redis.process):
        command = subprocess.Popen(
            words, cwd=clickd.folder, env=clickd.environment, stdout=PIPE, stderr=PIPE, text=True
        )
        assert "did not get the rows" in command.stderr.readline()
    printed = command.communicate()[0].split()
    assert np.array(printed, np.float32).tolist() == fleet.learner.scores(rows).tolist()


def test_rollbacks_and_forgotten_and_expired_rows_reach_it(make_fleet, other_checkpoint):
    fleet = make_fleet()
    learner, [replica] = fleet.learner, fleet.replicas
    fleet.send()
    fleet.converge()
    user = [{"user": fleet.sent[0]["user"]}]
    assert replica.predict(user).unknown_ids == 0
    learner.command("forget", "user", user[0]["user"])
    for follower in (replica, fleet.add_replica()):
        wait_until(lambda f=follower: f.predict(user).unknown_ids == 1, "the id to be forgotten")

    learner.command("load", other_checkpoint, "--force")
    fleet.converge()
    learner.command("rollback")
    fleet.converge()
    learner.command("resume")

    loaded = learner.command("load", other_checkpoint, "--force", "--set=train.expire_after=1s")
    fleet.send()
    fleet.converge()
    wait_until(lambda: f"following {loaded['version']} " in replica.log, "the switch to be counted")
    generations = replica.status()["generations_followed"]
    wait_until(lambda: fleet.send() or learner.status()["rows_expired"] > 50, "rows to expire")
    fleet.converge()
    assert replica.status()["generations_followed"] == generations
    assert len(list(replica.state.glob("version-*.mdb"))) == 1


def test_a_small_cache_and_many_commits_change_no_score(make_fleet):
    fleet = make_fleet("--set=runtime.cache_size=16KiB")
    for _ in range(5):
        fleet.send(batches=20)
        fleet.converge()
    fleet.replicas[0].crash_and_restart()
    fleet.converge()


def test_it_serves_the_learners_scales_statistics_and_averages(serve, clickd, redis):
    (clickd.folder / "din.yaml").write_text(NORMALIZED_DIN)
    train(clickd, make_rows(4 * BATCH), "-c", "din.yaml")
    fleet = Fleet(serve, clickd, redis.url, "trained")
    fleet.send(batches=6)
    fleet.converge()
    fleet.replicas[0].restart()
    fleet.send()
    fleet.converge()


def test_feedback_is_checked_passed_on_in_order_and_learned_once(
    make_fleet, clickd, checkpoint, redis
):
    fleet, rows = make_fleet(), make_rows(3 * BATCH)
    [replica] = fleet.replicas
    for _ in range(2):
        assert replica.send(rows[:BATCH], batch_id=b"again").accepted == BATCH
    body = "\n".join(map(json_event, rows[BATCH:]))
    assert replica.post("/v1/feedback", body) == (200, {"accepted": 2 * BATCH, "duplicates": 0})
    assert replica.post("/v1/feedback", json_event({"label": 2, "item": 1}))[0] == 400
    fleet.learner.wait_for(examples_learned=3 * BATCH, examples_duplicate=BATCH, events_rejected=0)
    assert fleet.learner.digest() == train(clickd, rows, "--from", checkpoint)["digest"]
    replica.wait_for(feedback_forwarded=4 * BATCH, events_rejected=1)

    redis.stop()
    with pytest.raises(grpc.RpcError) as refusal:
        replica.send(rows)
    assert refusal.value.code() == grpc.StatusCode.UNAVAILABLE
    assert "cannot pass feedback on to Redis" in refusal.value.details()


def test_it_describes_the_learners_model_and_takes_no_commands(make_fleet):
    fleet = make_fleet("--set=feedback.negative_sample_rate=0.25", replicas=0)
    replica = fleet.add_replica("--set=feedback.negative_sample_rate=1")
    request = wire.MESSAGES["clickd.v1.DescribeRequest"]()
    assert replica.call("Describe", request) == fleet.learner.call("Describe", request)
    assert replica.predict([]).step == 20
    for words in (["pause"], ["resume"], ["rollback"], ["save", "x"], ["forget", "user", "u1"]):
        assert "give the command to its learner" in replica.command_error(*words)
    assert replica.http("/page/figures")[0] == replica.http("/v2/models/shop")[0] == 200


def test_it_waits_for_a_learner_and_can_be_stopped_meanwhile(clickd, redis):
    waiting = Daemon(clickd, (), "replica")
    command = clickd.command_line(*waiting.serve_words("--replica", "--redis", redis.url))
    with subprocess.Popen(command, env=clickd.environment, stderr=subprocess.PIPE) as process:
        try:
            next(line for line in process.stderr if b"start a learner with --publish" in line)
        finally:
            process.terminate()
        assert process.wait() == 0


def test_two_models_share_a_redis_and_a_replica_goes_by_name(make_fleet, serve, clickd, checkpoint):
    fleet = make_fleet(replicas=0)
    words = ["--from", checkpoint, "--publish", "--set=name=other", *fleet.words]
    other = serve(clickd, *words, state="other")
    fleet.send()
    assert fleet.add_replica("--set=name=other").status()["version"] == other.status()["version"]
    fleet.converge([fleet.add_replica("--set=name=shop")])


def test_wrong_flags_and_folders_are_refused(make_fleet, clickd, redis, checkpoint):
    fleet = make_fleet()
    for daemon in (fleet.learner, *fleet.replicas):
        daemon.stop()
    given = ("--redis", redis.url, *QUICK)
    for state, words, cause in [
        ("new", ["--replica"], "--replica needs --redis"),
        ("new", ["--publish", "--from", checkpoint], "--publish needs --redis"),
        ("new", ["--replica", "--from", checkpoint, *given], "either --from or --replica"),
        ("new", ["--replica", "--publish", *given], "either --publish or --replica"),
        ("new", ["--replica", "--set=name=a}b", *given], "name: use at most 200 letters"),
        ("state", ["--replica", *given], "holds a learner's state"),
        ("replica-0", ["--from", checkpoint], "is a replica's folder"),
    ]:
        assert cause in clickd.error(*Daemon(clickd, (), state).serve_words(*words), status=2)


@pytest.mark.parametrize("damaged", ["replica.json", "version-1.mdb"])
def test_a_damaged_folder_is_only_a_lost_cache(make_fleet, damaged):
    fleet = make_fleet()
    [replica] = fleet.replicas
    replica.stop()
    (replica.state / damaged).write_bytes(b"junk" * 3000)
    replica.start()
    assert "starting empty" in replica.log and damaged in replica.log
    fleet.converge()


def test_a_replica_repairs_a_damaged_row_from_its_fleet(make_fleet, clickd):
    fleet = make_fleet("--set=rollout.scrub_every=1ms")
    [replica] = fleet.replicas
    fleet.send(batches=8)
    fleet.converge()
    fleet.learner.command("save", "now")
    replica.restart()
    spoil(replica.state / "version-1.mdb", row_bytes(clickd.folder / "now", "item", 7))
    replica.wait_for(damage_found=1, repairs=1, problems=[])
    assert "version-1.mdb is damaged" in replica.log
    fleet.converge()


def test_a_damaged_row_is_never_published(make_fleet, checkpoint):
    fleet = make_fleet("--set=rollout.scrub_every=never", replicas=0)
    sound = fleet.learner.scores([{"item": 7}]).tolist()
    fleet.learner.stop()
    spoil(fleet.learner.state / "version-1.mdb", row_bytes(checkpoint, "item", 7))
    fleet.learner.start()
    fleet.learner.wait_for(repairs=1, generations_published=1, problems=[])
    replica = fleet.add_replica()
    fleet.converge()
    assert replica.scores([{"item": 7}]).tolist() == sound
