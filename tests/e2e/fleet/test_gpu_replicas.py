"""Replicas on a card: the check of each version, and lanes that wait for Redis."""

import json
import re
from subprocess import PIPE, Popen

import pytest

from support import wire
from support.daemon import Daemon
from support.fleet import frozen, wait_for_link
from support.program import EMULATOR, Clickd, wait_until
from support.traffic import assert_same_scores, make_rows

pytestmark = pytest.mark.skipif(not EMULATOR.exists(), reason="needs the CUDA emulator")

ROWS = make_rows(8, seed=101)
BF16 = "--set=runtime.precision=bf16"


@pytest.fixture
def on_card(tmp_path):
    """In bf16, its card goes wrong while the file `fault` exists."""
    clickd = Clickd(tmp_path, "cuda")
    clickd.environment["CLICKD_CUDA_PLUGIN"] = str(EMULATOR)
    clickd.environment["CLICKD_EMULATOR_FAULT"] = f"wrong_16_bit_products:{tmp_path / 'fault'}"
    clickd.environment["CLICKD_EMULATOR_CARD"] = "80"
    return clickd


def test_a_replica_keeps_its_version_while_the_card_scores_the_next_wrongly(
    make_fleet, on_card, other_checkpoint
):
    fleet, fault = make_fleet(replicas=0), on_card.folder / "fault"
    replica = fleet.add_replica(BF16, clickd=on_card)
    first = replica.status()["version"]
    fault.touch()
    fleet.learner.command("load", other_checkpoint)
    status = replica.wait_for_status(lambda now: "as the CPU does" in str(now["problems"]), "it")
    assert status["version"] == first
    fault.unlink()
    replica.wait_for(version=fleet.learner.status()["version"])


def test_a_replica_whose_card_fails_its_first_version_exits(make_fleet, on_card, redis):
    """The fault begins while it waits for a learner, and so after its self-test."""
    words = Daemon(on_card, (), "replica").serve_words("--replica", "--redis", redis.url, BF16)
    with Popen(on_card.command_line(*words), env=on_card.environment, stderr=PIPE, text=True) as it:
        try:
            assert "following the learner" in it.stderr.readline()
            (on_card.folder / "fault").touch()
            make_fleet(replicas=0)
            assert it.wait(wire.CALL_SECONDS) == 1
        finally:
            it.kill()
        assert re.search("runtime.device is cuda: .* as the CPU does", it.stderr.read())


def test_a_lane_that_waits_for_redis_holds_up_no_other(make_fleet, on_card, redis):
    fleet = make_fleet(replicas=0)
    replica = fleet.add_replica("--set=runtime.threads=5", clickd=on_card)
    wait_for_link(replica)
    expected, asked = fleet.learner.scores(ROWS), 'clickd_row_lookups_total{tier="redis"}'

    def is_held():
        before = replica.metric(asked)
        return replica.predict(ROWS).degraded_ids == 0 and replica.metric(asked) == before

    wait_until(is_held, "the rows to be kept")
    begun = replica.metric("clickd_scoring_batches_total")
    predict = wire.method(replica.channel, "clickd.v1.Predictor/Predict")
    with frozen(redis.process):
        waiting = predict.future(wire.request([{"user": "a stranger"}]))
        wait_until(lambda: replica.metric("clickd_scoring_batches_total") > begun, "its start")
        status, reply = replica.post("/v1/predict", json.dumps({"candidates": ROWS}))
        assert status == 200 and not waiting.done()
    assert_same_scores("cuda", reply["scores"], expected)
    assert waiting.result().degraded_ids == 0


def test_a_replica_that_its_card_has_no_room_for_keeps_its_store(make_fleet, on_card):
    replica = make_fleet(replicas=0).add_replica(clickd=on_card)
    replica.stop()
    stores = sorted(replica.state.rglob("*.mdb"))
    on_card.environment["CLICKD_EMULATOR_MEMORY"] = str(256 << 20)
    words = replica.serve_words(*replica.words, "--set=runtime.cache_size=512MiB")
    assert "cannot make a cache" in on_card.error(*words)
    assert stores and sorted(replica.state.rglob("*.mdb")) == stores
