"""The metrics, the alert rules and the dashboard, against Prometheus's own programs."""

import json
import math
import re
import shutil
import subprocess
from contextlib import contextmanager, suppress
from urllib.parse import urlencode

import pytest
import yaml

from support.daemon import http_get
from support.impressions import SHORT_WINDOW, show
from support.program import ROOT, wait_until
from support.traffic import make_rows

MONITORING = ROOT / "ops" / "deploy" / "monitoring"
DASHBOARD = json.loads((MONITORING / "dashboard.json").read_text())
GROUPS = yaml.safe_load((MONITORING / "alerts.yml").read_text())["groups"]
ALERTS = [rule for group in GROUPS for rule in group["rules"]]

needs_prometheus = pytest.mark.skipif(
    not (shutil.which("prometheus") and shutil.which("promtool")),
    reason="needs prometheus and promtool on the PATH",
)


def promtool(*words, **options):
    command = ["promtool", *words]
    done = subprocess.run(command, cwd=MONITORING, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def daemon(serve, clickd, checkpoint, redis):
    """With all that adds a metric: Redis, a snapshot, and features that do not match."""
    settings = ["--set=rollout.snapshot_every=1s", "--set=feedback.frozen_share=1", SHORT_WINDOW]
    daemon = serve(clickd, "--from", checkpoint, "--redis", redis.url, "--publish", *settings)
    daemon.predict([{"item": 1, 'a "new"\\one\n': 2}])
    daemon.learn(make_rows(64))
    daemon.wait_for_status(lambda status: status["snapshot"], "a snapshot")
    return daemon


@contextmanager
def prometheus(daemon, folder, has_token=False):
    """Runs the example config, faster. Yields a function that calls its API."""
    text = (MONITORING / "prometheus.yml").read_text()
    config = yaml.safe_load(text.replace("#authorization", "authorization") if has_token else text)
    config["global"] = {"scrape_interval": "200ms", "evaluation_interval": "500ms"}
    config["rule_files"] = [str(MONITORING / name) for name in config["rule_files"]]
    config["scrape_configs"][0]["static_configs"] = [{"targets": [daemon.http_address]}]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    log = folder / "prometheus.log"

    def find_address():
        assert server.poll() is None, log.read_text()
        return re.search(r'"Listening on".* address=(\S+)\s', log.read_text())

    def ask(path, **parameters):
        status, body = http_get(address, f"/api/v1/{path}?{urlencode(parameters)}")
        assert status == 200, (parameters, body)
        return json.loads(body)["data"]

    def scrapes():
        assert server.poll() is None, log.read_text()
        with suppress(ConnectionError):
            return http_get(address, "/-/ready")[0] == 200 and values(ask, "clickd_info")

    command = ["prometheus", "--web.listen-address=127.0.0.1:0"]
    command += ["--config.file=prometheus.yml", "--storage.tsdb.path=series"]
    with open(log, "w") as out, subprocess.Popen(command, cwd=folder, stderr=out) as server:
        try:
            address = wait_until(find_address, "the port of Prometheus")[1]
            wait_until(scrapes, "the first scrape")
            yield ask
        finally:
            server.kill()


def values(ask, query):
    return [float(series["value"][1]) for series in ask("query", query=query)["result"]]


def wait_for_data(ask, query):
    """After a scrape that timed out, every series is stale until the next."""

    def has_data():
        answer = values(ask, query)
        return answer and all(map(math.isfinite, answer))

    wait_until(has_data, f"finite values of {query}")


def dashboard_queries(instance):
    return [
        target["expr"].replace("$instance", instance).replace("$__rate_interval", "1m")
        for panel in DASHBOARD["panels"]
        for target in panel.get("targets", [])
    ]


@needs_prometheus
def test_the_metrics_pass_promtool_and_hold_all_that_alerts_read(daemon, serve, redis):
    replica = serve(daemon.clickd, "--replica", "--redis", redis.url, state="replica")
    metrics = ""
    for each in (daemon, replica):
        metrics += (own := each.http("/metrics")[1])
        promtool("check", "metrics", input=own)
    read = {name for alert in ALERTS for name in re.findall(r"clickd_\w+", alert["expr"])}
    assert read - set(re.findall(r"^\w+", metrics, re.M)) == set()


@needs_prometheus
def test_each_alert_fires_for_its_fault_and_not_just_short_of_it():
    promtool("check", "config", "prometheus.yml")
    promtool("check", "rules", "--lint-fatal", "alerts.yml")
    promtool("test", "rules", "alerts.test.yml")
    cases = yaml.safe_load((MONITORING / "alerts.test.yml").read_text())["tests"]
    tested = {case["name"] for case in cases if 'instance="sound"' in str(case)}
    assert tested == {alert["alert"] for alert in ALERTS}


def test_each_alert_points_to_the_section_of_the_runbook_that_names_it():
    runbook = (ROOT / "docs" / "runbook.md").read_text()
    named = {
        (name, "runbook.md#" + section.splitlines()[0].lower().replace(" ", "-"))
        for section in runbook.split("\n## ")
        for name in re.findall(r"`(Clickd\w+)`", section)
    }
    assert named == {(alert["alert"], alert["annotations"]["runbook"]) for alert in ALERTS}


@needs_prometheus
def test_prometheus_scrapes_a_daemon_and_every_query_of_the_dashboard_has_data(daemon, tmp_path):
    with prometheus(daemon, tmp_path) as ask:
        for turn in range(1, 4):
            rows = make_rows(160, seed=turn)
            daemon.predict(rows)
            show(daemon, rows, first_id=1000 * turn)
            learned = f"clickd_examples_learned_total == {64 + 160 * turn}"
            wait_until(lambda query=learned: values(ask, query), "a scrape of what was learned")

        queries = dashboard_queries(daemon.http_address)
        assert len(set(queries)) > 40
        for query in queries:
            wait_for_data(ask, query)

        picker = DASHBOARD["templating"]["list"][1]["query"]
        metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", picker).groups()
        assert ask(f"label/{label}/values", **{"match[]": metric}) == [daemon.http_address]

        daemon.command("pause")
        wait_until(lambda: values(ask, 'ALERTS{alertname="ClickdLearningPaused"}'), "the alert")

        def health():
            return [rule["health"] for group in ask("rules")["groups"] for rule in group["rules"]]

        wait_until(lambda: "unknown" not in health(), "each rule's first evaluation")
        assert health() == ["ok"] * len(ALERTS)


@needs_prometheus
def test_the_example_config_can_send_the_monitors_token(serve, clickd, checkpoint, tmp_path):
    (tmp_path / "monitor.token").write_text("secret\n")
    daemon = serve(clickd, "--from", checkpoint, "--monitor-token-file", "monitor.token")
    assert daemon.http("/metrics")[0] == 401
    with prometheus(daemon, tmp_path, has_token=True) as ask:
        assert wait_until(lambda: values(ask, "clickd_info"), "a scrape") == [1]
