"""Rows and feedback through each kind of Redis, and each way to log in."""

import os
import re
import shutil

import pytest
from clickd import RedisFeedback
from redis import RedisCluster

from support.certificates import make_certificate
from support.fleet import Fleet
from support.program import PROGRAM, ROOT
from support.redis_groups import Cluster, Sentinels, TwoPortServer
from support.traffic import BATCH, json_event, make_rows, write_csv

HAS_TLS = b"redisInitiateSSL" in PROGRAM.read_bytes()
REQUIRES_TLS = bool(os.environ.get("CLICKD_REQUIRE_REDIS_TLS"))  # ops/test.sh sets it


def exercise(fleet):
    fleet.send(through=fleet.replicas[0])
    fleet.converge()


def stop(fleet):
    for daemon in (*fleet.replicas, fleet.learner):
        daemon.stop()


def test_a_sentinel_fails_over(serve, clickd, checkpoint, tmp_path):
    with Sentinels(tmp_path) as group:
        fleet = Fleet(serve, clickd, group.url, checkpoint)
        exercise(fleet)
        with fleet.traffic():
            group.fail_over()
            exercise(fleet)
        fleet.converge([fleet.add_replica()])
        stop(fleet)


@pytest.mark.skipif(not shutil.which("valkey-server"), reason="needs valkey-server")
def test_a_valkey_cluster_takes_rows_and_each_kind_of_feedback(
    serve, clickd, checkpoint, config, tmp_path
):
    with Cluster(tmp_path, "valkey-server") as cluster:
        one_node = f"redis://127.0.0.1:{cluster.standby.port}"
        fleet = Fleet(serve, clickd, one_node, checkpoint)
        rows = write_csv(tmp_path / "rows.csv", make_rows(BATCH))
        clickd.run("feed", rows, "-c", config, "--redis", one_node)
        cluster("RPUSH", "clickd:{shop}:queue", *map(json_event, make_rows(BATCH)))
        with RedisCluster("127.0.0.1", cluster.standby.port) as client:
            RedisFeedback(client, model="shop").send_labels(make_rows(BATCH), "label")
        fleet.learner.wait_for(examples_learned=3 * BATCH)
        exercise(fleet)
        stop(fleet)


def test_the_acl_user_of_the_docs_may_do_all_that_is_needed(make_fleet, redis, other_checkpoint):
    rule = re.search(r"^ACL SETUSER .*", (ROOT / "docs/fleet.md").read_text(), re.M)[0]
    redis(*rule.split())
    redis("ACL", "SETUSER", "default", "resetpass", ">unknown")
    url = redis.url.replace("//", "//clickd:PASSWORD@")
    fleet = make_fleet("--set=fleet.keep_old=1ms", "--set=rollout.snapshot_every=1h", url=url)
    redis("RPUSH", "clickd:{shop}:queue", "no event")
    fleet.learner.wait_for(events_rejected=1)
    exercise(fleet)
    fleet.learner.command("forget", "item", 1)
    fleet.learner.command("load", other_checkpoint, "--force")
    exercise(fleet)
    assert "PASSWORD" not in fleet.learner.log + fleet.replicas[0].log
    stop(fleet)
    assert redis("ACL", "LOG") == []


@pytest.mark.skipif(HAS_TLS, reason="this build's hiredis has TLS")
def test_a_build_without_tls_refuses_rediss(clickd):
    words = ["serve", "--replica", "--state", "state", "--redis", "rediss://:sesame@127.0.0.1:1"]
    message = clickd.error(*words, status=2)
    assert "built with a hiredis that has none" in message
    assert "sesame" not in message
    assert not (clickd.folder / "state").exists()


@pytest.mark.skipif(not (HAS_TLS or REQUIRES_TLS), reason="needs a build with hiredis_ssl")
def test_tls_checks_both_sides(serve, clickd, checkpoint, config, tmp_path):
    ours, our_key = make_certificate(tmp_path, "clickd", "127.0.0.1")
    theirs, their_key = make_certificate(tmp_path, "redis", "127.0.0.1")
    options = ["--tls-cert-file", theirs, "--tls-key-file", their_key, "--tls-ca-cert-file", ours]
    redis = TwoPortServer(tmp_path / "redis", "--tls-port", *options)
    port = redis.second_port
    url, mutual = f"rediss://127.0.0.1:{port}", f"cert={ours}&key={our_key}"
    rows = write_csv(tmp_path / "rows.csv", make_rows(1))

    def refusal(query):
        return clickd.error("feed", rows, "-c", config, "--redis", f"{url}?{query}")

    try:
        fleet = Fleet(serve, clickd, f"{url}?cacert={theirs}&{mutual}", checkpoint)
        fleet.send(through=fleet.replicas[0], batches=300)
        fleet.converge()
        stop(fleet)
        assert "certificate verify failed" in refusal(f"cacert={ours}&{mutual}")
        assert f"Redis at 127.0.0.1:{port}" in refusal(f"cacert={theirs}")
        misnamed, key = make_certificate(tmp_path, "elsewhere", "127.0.0.2")
        redis("CONFIG", "SET", "tls-cert-file", misnamed, "tls-key-file", key)
        assert "certificate verify failed" in refusal(f"cacert={misnamed}&{mutual}")
    finally:
        redis.stop()
