"""The systemd unit, the Dockerfile and the Kubernetes manifests, as far as they can be checked
without their engines."""

import json
import re
import shutil
import signal
import subprocess

import pytest
import yaml

from support.isolated import needs_own_network, start_isolated
from support.program import PROGRAM, ROOT, sanitized
from support.traffic import make_rows

DEPLOY = ROOT / "ops" / "deploy"
UNIT = DEPLOY / "systemd" / "clickd.service"


def needs(*tools):
    missing = [tool for tool in tools if not shutil.which(tool)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {' and '.join(missing)}")


def allowed_system_calls(group):
    text = subprocess.check_output(["systemd-analyze", "syscall-filter", group], text=True)
    names = re.findall(r"^ +([@\w-]+)$", text, re.M)
    return set(names).union(*(allowed_system_calls(name) for name in names if name[0] == "@"))


def local_words(words, checkpoint):
    """A container's arguments, with this test's checkpoint, and without its state and ports."""
    text = re.sub(r"--(state|listen|http)[ =]\S+", "", " ".join(words))
    command, *flags = text.replace("/models/first", str(checkpoint)).split()
    assert command == "serve"
    return flags


@needs("systemd-analyze")
def test_systemd_finds_no_fault_in_the_unit(tmp_path):
    unit = tmp_path / UNIT.name
    unit.write_text(UNIT.read_text().replace("ExecStart=clickd", f"ExecStart={PROGRAM}"))
    done = subprocess.run(["systemd-analyze", "verify", "--man=no", unit], capture_output=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, b"")


@needs("systemd-analyze", "strace")
def test_the_units_filter_allows_every_system_call_of_a_daemons_life(
    serve, clickd, checkpoint, other_checkpoint, redis, tmp_path
):
    if sanitized():
        pytest.skip("LeakSanitizer cannot run under strace")
    plain = clickd.command_line
    trace = ["strace", "--daemonize", "--follow-forks", "--output", tmp_path / "calls"]
    clickd.command_line = lambda *words: trace * ("serve" in words) + plain(*words)
    daemon = serve(clickd, "--from", checkpoint, "--redis", redis.url)
    daemon.predict(make_rows(3))
    daemon.learn(make_rows(32))
    daemon.digest()
    daemon.command("load", other_checkpoint)
    daemon.http("/metrics")
    assert daemon.end(signal.SIGTERM) == 0

    calls = (tmp_path / "calls").read_text()
    made = set(re.findall(r"^\d+ +(\w+)\(", calls, re.M))
    (group,) = re.findall(r"^SystemCallFilter=(.*)", UNIT.read_text(), re.M)
    assert {"sched_setattr", "fdatasync"} <= made
    assert made - allowed_system_calls(group) == set()
    (families,) = re.findall(r"^RestrictAddressFamilies=(.*)", UNIT.read_text(), re.M)
    assert {"AF_UNIX"} < set(re.findall(r" socket\((\w+)", calls)) <= set(families.split())


def test_the_images_default_command_serves(serve, clickd, checkpoint):
    text = (DEPLOY / "Dockerfile").read_text().replace("\\\n", "")
    words = json.loads(re.search(r"^CMD (.*)", text, re.M)[1])
    daemon = serve(clickd, *local_words(words, checkpoint))
    assert len(daemon.scores(make_rows(3))) == 3


@needs_own_network
@needs("openssl")
def test_the_image_and_the_pod_start_with_the_manuals_tokens_and_not_without(clickd, checkpoint):
    text = (DEPLOY / "Dockerfile").read_text().replace("\\\n", "")
    stateful_set = yaml.safe_load((DEPLOY / "kubernetes/base/statefulset.yaml").read_text())
    (container,) = stateful_set["spec"]["template"]["spec"]["containers"]
    manual = (ROOT / "docs" / "deployment.md").read_text()
    secret = re.search(r"create secret generic (\S+) --from-env-file=tokens.env", manual)[1]
    assert container["envFrom"] == [{"secretRef": {"name": secret}}]
    subprocess.run(re.search(r"^.*> tokens.env.*", manual, re.M)[0], shell=True, cwd=clickd.folder)
    tokens = dict(line.split("=") for line in (clickd.folder / "tokens.env").read_text().split())
    for words in (json.loads(re.search(r"^CMD (.*)", text, re.M)[1]), container["args"]):
        here = " ".join(words).replace("/models/first", str(checkpoint))
        words = here.replace("/var/lib/clickd/", "").split()
        assert start_isolated(clickd, *words).status == 2
        assert start_isolated(clickd, *words, **tokens).status == 0


def test_the_pods_daemon_answers_its_probes_and_logs_json(serve, clickd, checkpoint):
    stateful_set = yaml.safe_load((DEPLOY / "kubernetes/base/statefulset.yaml").read_text())
    (container,) = stateful_set["spec"]["template"]["spec"]["containers"]
    assert container["image"] == ":".join(clickd.run("--version").stdout.split())
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    assert f"--listen=0.0.0.0:{ports['grpc']}" in container["args"]

    clickd.environment |= {each["name"]: each["value"] for each in container["env"]}
    clickd.environment["CLICKD_MONITOR_TOKEN"] = "secret"
    daemon = serve(clickd, *local_words(container["args"], checkpoint))
    for probe in (container["livenessProbe"]["httpGet"], container["readinessProbe"]["httpGet"]):
        assert f"--http=0.0.0.0:{ports[probe['port']]}" in container["args"]
        assert daemon.http(probe["path"])[0] == 200

    daemon.predict([{"item": 1, 'a "new"\nfeature': 2}])
    daemon.stop()
    logs = [json.loads(line) for line in daemon.log.splitlines()]
    assert {tuple(line) for line in logs} == {("time", "level", "message")}
    assert [line["level"] for line in logs if '"new"' in line["message"]] == ["warning"]


@needs("kubectl")
def test_the_gpu_overlay_asks_for_a_card_and_for_this_release(clickd):
    rendered = subprocess.check_output(["kubectl", "kustomize", DEPLOY / "kubernetes" / "gpu"])
    (stateful_set,) = (
        each for each in yaml.safe_load_all(rendered) if each["kind"] == "StatefulSet"
    )
    (container,) = stateful_set["spec"]["template"]["spec"]["containers"]
    assert container["image"] == ":".join(clickd.run("--version").stdout.split()) + "-cuda"
    assert container["resources"]["limits"]["nvidia.com/gpu"] == 1
    assert container["args"][-2:] == ["--set=runtime.cache_size=auto", "--set=runtime.device=cuda"]
