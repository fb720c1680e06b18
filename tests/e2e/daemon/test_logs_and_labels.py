"""Logs as text and as JSON, and users' text in them, in labels and in what commands print."""

import json
import os
import re
import shutil
import socket
from datetime import UTC, datetime

import pytest

from support import wire
from support.metrics import parsed_metrics
from support.odd_text import ODD, ODD_SHOWN, STRAY_BYTE, assert_plain_lines
from support.traffic import BATCH, make_rows


def json_lines(output):
    lines = [json.loads(line) for line in output.splitlines()]
    for line in lines:
        assert list(line) == ["time", "level", "message"]
        assert datetime.fromisoformat(line["time"]).tzinfo == UTC
    return [(line["level"], line["message"]) for line in lines]


def test_feature_names_stay_text_in_labels_and_in_the_log(serve, clickd):
    long = "é" * 99
    features = [{"name": name, "type": "id"} for name in (ODD, f"{long}a", f"{long}b", "item")]
    (clickd.folder / "odd.yaml").write_text(json.dumps({"features": features}))
    daemon = serve(clickd, "-c", "odd.yaml", "--cold-start")
    request = wire.request([{"item": 1, f"{ODD}!": 1, "caf?": 1}]).SerializeToString()
    daemon.call("Predict", request.replace(b"caf?", b"caf\xff"))
    metrics = parsed_metrics(daemon)
    for name in (ODD_SHOWN, f"{long}a", f"{long}b"):
        assert metrics["clickd_feature_missing_total", name] == 1
        assert metrics["clickd_absent_features_total", name] == 1
        assert f'left out the feature "{name}"' in daemon.log
    for name in (f"{ODD_SHOWN}!", r"caf\xff"):
        assert metrics["clickd_unknown_features_total", name] == 1
        assert f'sent "{name}"' in daemon.log
    assert_plain_lines(daemon.http("/metrics")[1].encode() + daemon.log_path.read_bytes())


def test_paths_and_reasons_stay_text_in_labels_logs_and_reports(serve, clickd, checkpoint):
    name, shown = ODD + STRAY_BYTE, ODD_SHOWN + r"\xff"
    shutil.copytree(checkpoint, clickd.folder / name)
    daemon = serve(clickd, "--from", name, "--set=rollout.snapshot_every=10ms", state=f"{name}.d")
    daemon.learn(make_rows(BATCH))
    daemon.wait_for_status(lambda status: status["snapshot"], "a snapshot")
    refusal = clickd.error("load", f"{name}.gone", "--state", daemon.state, text=False)
    status = clickd.run("status", "--state", daemon.state, text=False).stdout
    [path] = [key[1] for key in parsed_metrics(daemon) if key[0] == "clickd_snapshot_info"]
    assert f"{shown}.d/snapshots/" in path
    assert f"{ODD_SHOWN}?.d/snapshots/" in status.decode()
    assert f"{shown}.gone" in refusal.decode() and refusal.count(b"\n") == 1
    assert f"{ODD}?.gone" in json.loads(daemon.http("/page/figures")[1])["rollouts"][0]["refusal"]
    assert f"loading {shown} " in daemon.log and f"{shown}.gone" in daemon.log
    assert all(re.match(r"\d{4}-.*Z ", line) for line in daemon.log.splitlines())
    assert_plain_lines(daemon.log_path.read_bytes() + refusal + status)


@pytest.mark.parametrize("name", [json.dumps(ODD), STRAY_BYTE])
def test_a_model_s_name_can_only_be_plain(clickd, config, name):
    words = ("serve", "--state=state", "--cold-start", "-c", config, f"--set=name={name}")
    message = clickd.error(*words, status=2, text=False)
    assert b"name" in message and message.count(b"\n") == 1
    assert_plain_lines(message)


def test_each_line_of_a_json_log_is_one_object(serve, clickd, checkpoint):
    name = ODD + STRAY_BYTE
    shutil.copytree(checkpoint, clickd.folder / name)
    daemon = serve(clickd, "--from", name, "--log-format=json")
    daemon.predict([{"item": 1, ODD: 1}])
    host, port = daemon.address.split(":")
    with socket.create_connection((host, port)) as stray:
        stray.sendall(b"GET / HTTP/1.1\r\nHost: a browser at the wrong port\r\n\r\n")
        stray.recv(1)
    ports = ("--listen", daemon.address, "--http", "127.0.0.1:0")
    second = ("serve", "--state=second", "--from", checkpoint, "--log-format=json", *ports)
    level, message = json_lines(clickd.error(*second))[-1]
    assert level == "error" and "in use" in message
    daemon.stop()
    assert_plain_lines(daemon.log_path.read_bytes())
    lines = json_lines(daemon.log)
    assert any(level == "info" and f"loading {ODD}? " in message for level, message in lines)
    assert any(level == "warning" and ODD_SHOWN in message for level, message in lines)
    assert lines[-1] == ("info", "stopped at step 20")


def test_the_flag_goes_before_the_variable_and_failures_follow_both(clickd):
    assert "use text or json" in clickd.error("status", "--log-format=xml", status=2)
    clickd.environment["CLICKD_LOG_FORMAT"] = "json"
    for words in (["eval"], ["eval", "--no-such-flag"], [os.fsdecode(b"ev\xffal")]):
        assert [level for level, _ in json_lines(clickd.error(*words, status=2))] == ["error"]
    lines = clickd.error("eval", "--log-format=text", status=2).splitlines()
    assert lines[0] == "clickd: too few arguments" and lines[1].startswith("usage: clickd eval ")
