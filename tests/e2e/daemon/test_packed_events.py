"""JSON events that share a record, and examples that the learner gets without a second parse."""

import json

import pytest

from support.traffic import BATCH, json_event, make_rows, offline_digest, train

ROWS = make_rows(8 * BATCH)
HALF_KEPT = "--set=feedback.negative_sample_rate=0.5"


def post(daemon, events):
    status, reply = daemon.post("/v1/feedback", "\n".join(events))
    assert status == 200, reply
    return reply


@pytest.mark.parametrize("restarts", [False, True])
def test_events_are_learned_alike_as_accepted_and_from_the_journal(
    serve, clickd, checkpoint, restarts
):
    daemon = serve(clickd, "--from", checkpoint, HALF_KEPT)
    daemon.command("pause")
    finals = range(20, 30)
    events = [json_event(row, weight_is_final=at in finals) for at, row in enumerate(ROWS)]
    named = json_event(ROWS[50], batch_id="once")
    events[50:51] = [named, named]
    assert post(daemon, events) == {"accepted": len(ROWS), "duplicates": 1}
    assert daemon.status()["journal_bytes"] < sum(len(event) + 8 for event in events)
    if restarts:
        daemon.crash_and_restart()
    daemon.command("resume")
    daemon.wait_for(backlog=0)
    weights = [1 if row["label"] or at in finals else 2 for at, row in enumerate(ROWS)]
    weighed = [row | {"weight": weight} for row, weight in zip(ROWS, weights, strict=True)]
    expected = offline_digest(daemon, checkpoint, weighed, "--set=data.weight=weight")
    assert daemon.digest() == expected
    exported = map(json.loads, clickd.run("export", "--state=state").stdout.splitlines())
    assert [line["features"] | {"label": line["label"]} for line in exported] == ROWS


def test_a_forget_takes_only_its_own_events_out_of_a_record(daemon, checkpoint):
    daemon.command("pause")
    rows = [row | {"user": "gone"} if at % 4 == 1 else row for at, row in enumerate(ROWS)]
    post(daemon, map(json_event, rows))
    daemon.command("forget", "user", "gone")
    daemon.command("resume")
    daemon.wait_for(backlog=0, examples_dropped=len(ROWS) // 4)
    kept = [row for row in rows if row["user"] != "gone"]
    assert daemon.digest() == offline_digest(daemon, checkpoint, kept)


def test_a_later_version_reads_each_event_of_a_record_by_its_own_features(daemon, clickd):
    config = {"name": "shop", "features": [{"name": "size", "type": "number"}]}
    config |= {"model": {"dim": 2, "hidden": [2]}, "train": {"batch_size": BATCH}}
    (clickd.folder / "sizes.yaml").write_text(json.dumps(config))
    sizes = [{"label": row["label"], "size": at % 7} for at, row in enumerate(ROWS)]
    train(clickd, sizes, "-c", "sizes.yaml", out="sizes")
    rows = [row | size for row, size in zip(ROWS, sizes, strict=True)]
    rows[::2] = [row | {"size": "large"} for row in rows[::2]]
    post(daemon, map(json_event, rows))
    daemon.wait_for(backlog=0)
    daemon.command("load", "sizes", "--since=0", "--force")
    assert daemon.digest() == offline_digest(daemon, "sizes", sizes[1::2])
