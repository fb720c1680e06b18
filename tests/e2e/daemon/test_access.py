"""Tokens and TLS, on every route."""

import base64
import http.client
import json
import re
import ssl
from contextlib import closing

import grpc
import pytest
from clickd import Admin, Client, Tls, UnauthenticatedError, UnavailableError

from support.certificates import make_certificate
from support.daemon import Daemon
from support.program import ROOT, Clickd
from support.traffic import BATCH, make_rows, write_csv

TOKENS = {kind: f"secret-for-{kind}" for kind in ("predict", "feedback", "monitor", "admin")}
OPEN = set(TOKENS) | {None}
KSERVE = "inference.GRPCInferenceService"

# Whose tokens pass.
METHODS = {
    "clickd.v1.Predictor/Predict": {"predict"},
    "clickd.v1.Predictor/SendFeedback": {"feedback"},
    "clickd.v1.Predictor/Describe": {"predict", "feedback"},
    **{
        f"{KSERVE}/{name}": {"predict"}
        for name in ("ModelInfer", "ModelMetadata", "ServerMetadata")
    },
    **{f"{KSERVE}/{name}": OPEN for name in ("ServerLive", "ServerReady", "ModelReady")},
    "grpc.health.v1.Health/Check": OPEN,
}


def who_passes(path):
    if re.search(r"(healthz|readyz|live|ready)$", path):
        return OPEN
    if path == "/v1/feedback":
        return {"feedback"}
    return {"predict"} if path.startswith(("/v1", "/v2")) else {"monitor"}


def routes():
    """From the source, so that no new one is forgotten."""
    text = "".join(path.read_text() for path in (ROOT / "daemon").rglob("*routes.c"))
    found = re.findall(r'\{ROUTE_(\w+), "([^"]+)"', text)
    return [("POST" if kind == "POST" else "GET", path.replace("*", "1")) for kind, path in found]


def ask(daemon, method, path, context=None, **headers):
    kind = http.client.HTTPSConnection if context else http.client.HTTPConnection
    with closing(kind(daemon.http_address, **{"context": context} if context else {})) as link:
        link.request(method, path, "{}" if method == "POST" else None, headers)
        return link.getresponse().status


def bearer(kind):
    return {"authorization": f"Bearer {TOKENS[kind]}"} if kind else {}


@pytest.fixture
def guarded(serve, clickd, checkpoint):
    for kind, token in TOKENS.items():
        clickd.environment[f"CLICKD_{kind.upper()}_TOKEN"] = token
    return serve(clickd, "--from", checkpoint, "--admin", "127.0.0.1:0")


def test_each_method_and_route_takes_only_its_own_token(guarded):
    def passes(method, kind):
        try:
            guarded.channel.unary_unary(f"/{method}")(b"", metadata=list(bearer(kind).items()))
        except grpc.RpcError as error:
            assert error.code() != grpc.StatusCode.UNIMPLEMENTED
            return error.code() != grpc.StatusCode.UNAUTHENTICATED
        return True

    served = re.findall(
        r'(?:descriptor|KSERVE),\s+"(\w+)"', (ROOT / "daemon/api/rpc/predictor.c").read_text()
    )
    assert {name.split("/")[1] for name in METHODS} == {*served, "Check"}
    assert {m: {kind for kind in OPEN if passes(m, kind)} for m in METHODS} == METHODS
    assert len(routes()) > 15
    for method, path in routes():
        passed = {kind for kind in OPEN if ask(guarded, method, path, **bearer(kind)) != 401}
        assert passed == who_passes(path), path


def test_a_browsers_password_opens_the_page_and_nothing_else(guarded):
    def basic(kind):
        return "Basic " + base64.b64encode(f"anyone:{TOKENS[kind]}".encode()).decode()

    assert ask(guarded, "GET", "/", Authorization=basic("monitor")) == 200
    for header in (basic("predict"), "Basic ???", "Basic ", "Basic YQ=="):
        assert ask(guarded, "GET", "/", Authorization=header) == 401
    assert ask(guarded, "POST", "/v1/feedback", Authorization=basic("feedback")) == 401
    assert ask(guarded, "POST", "/v1/feedback", **bearer("feedback"), Origin="null") == 403


def test_commands_and_python_send_their_tokens_and_no_secret_is_kept_or_shown(guarded, tmp_path):
    rows, server = make_rows(BATCH), ("--server", guarded.address)
    data = write_csv(tmp_path / "rows.csv", rows)
    assert len(guarded.clickd.predict(*server, data)) == BATCH
    guarded.clickd.run("feed", *server, data)
    for command, kind in (("predict", "PREDICT"), ("feed", "FEEDBACK")):
        assert f"CLICKD_{kind}_TOKEN" in Clickd(tmp_path).error(command, *server, data)
    with Client(guarded.address, predict_token=TOKENS["predict"]) as client:
        assert len(client.predict(rows).scores) == BATCH and client.describe().version
        with pytest.raises(UnauthenticatedError, match="feedback_token"):
            client.send_labels(rows, "label")
    with Client(guarded.address, feedback_token=TOKENS["feedback"]) as client:
        assert client.send_labels(rows, "label").accepted == BATCH

    status = guarded.wait_for(examples_learned=2 * BATCH)
    guarded.digest()
    guarded.stop()
    kept = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert len(kept) > 8 and not any(b"secret-for" in each for each in kept)
    assert "secret-for" not in json.dumps(status)


@pytest.mark.parametrize("mutual", [False, True])
def test_tls_on_all_three_ports(serve, clickd, checkpoint, tmp_path, mutual):
    ours, theirs, strangers = (make_certificate(tmp_path, n) for n in ("daemon", "ads", "stranger"))
    clickd.environment["CLICKD_ADMIN_TOKEN"] = "secret"
    words = ["--tls-cert", ours[0], "--tls-key", ours[1], *["--tls-ca", theirs[0]] * mutual]
    daemon = serve(clickd, "--from", checkpoint, "--admin", "127.0.0.1:0", *words)
    admin, data = daemon.status()["admin"], write_csv(tmp_path / "rows.csv", make_rows(3))
    trusting = ["--tls-ca", ours[0], *["--tls-cert", theirs[0], "--tls-key", theirs[1]] * mutual]
    expected = clickd.predict(checkpoint, data).tolist()
    assert clickd.predict("--server", daemon.address, *trusting, data).tolist() == expected
    assert clickd.json("status", "--server", admin, *trusting)["step"] == 20
    assert "give --tls-ca" in clickd.error("predict", "--server", daemon.address, data)
    assert "certificate" in clickd.error("status", "--server", admin, "--tls-ca", strangers[0])
    assert Admin(address=admin, token="secret", tls=Tls(ours[0], *theirs)).status()["step"] == 20

    for identity in (theirs, (), strangers):
        is_admitted = identity == theirs or not mutual
        with Client(daemon.address, tls=Tls(ours[0], *identity), retry_for=0) as client:
            try:
                assert client.predict(make_rows(3)).scores.tolist() == expected and is_admitted
            except UnavailableError:
                assert not is_admitted
        context = ssl.create_default_context(cafile=ours[0])
        if identity:
            context.load_cert_chain(*identity)
        try:
            assert ask(daemon, "GET", "/readyz", context) == 200
            assert ask(daemon, "GET", "/metrics", context) == (200 if is_admitted else 403)
        except (ssl.SSLError, ConnectionError):
            assert mutual and identity == strangers
    with pytest.raises((ConnectionError, http.client.HTTPException)):
        daemon.http("/metrics")


def test_wrong_credentials_stop_the_start_and_are_named(clickd, checkpoint, tmp_path):
    (cert, key), (_, other_key) = (make_certificate(tmp_path, name) for name in ("a", "b"))
    sound = (tmp_path / "a.pem").read_text()
    (tmp_path / "two.pem").write_text(sound + sound.replace("-----\nMII", "-----\nAAA"))
    start = Daemon(clickd, (), "state").serve_words("--from", checkpoint)
    for words, cause in [
        (["--tls-cert", "two.pem", "--tls-key", key], "two.pem: one of its certificates is"),
        (["--tls-cert", cert], "give both --tls-cert and --tls-key"),
        (["--tls-ca", cert], "TLS needs --tls-cert"),
        (["--tls-cert", key, "--tls-key", key], "a.key: it holds no usable certificate"),
        (["--tls-cert", cert, "--tls-key", cert], "a.pem: it holds no private key"),
        (["--tls-cert", cert, "--tls-key", other_key], "b.key: it is not the key of"),
        (["--tls-cert", cert, "--tls-key", key, "--tls-ca", "gone"], "gone: No such file"),
        (["--feedback-token-file", "/dev/null"], "the token is empty"),
    ]:
        assert cause in clickd.error(*start, *words, status=2)
    clickd.environment["CLICKD_PREDICT_TOKEN"] = ""
    assert "CLICKD_PREDICT_TOKEN is empty" in clickd.error(*start, status=2)
    assert not (tmp_path / "state").exists()
