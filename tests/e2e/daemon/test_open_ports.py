"""A port that other machines can reach opens only with a guard."""

import re

import pytest

from support.certificates import make_certificate
from support.isolated import needs_own_network, start_isolated

pytestmark = needs_own_network

NEEDED = {"--listen": ["PREDICT", "FEEDBACK"], "--http": ["PREDICT", "FEEDBACK", "MONITOR"]}
BOTH_OPEN = ("--listen", "0.0.0.0:7070", "--http", "0.0.0.0:7071")
WARNING = "can read the tokens"


@pytest.fixture
def start(clickd, checkpoint):
    def run(*words, tokens=()):
        variables = {f"CLICKD_{kind}_TOKEN": "secret" for kind in tokens}
        serve = ("serve", "--from", checkpoint, "--state", "state")
        return start_isolated(clickd, *serve, *words, **variables)

    return run


def named_tokens(run):
    assert run.status == 2, run.log
    assert "server.trust_network: true" in run.log
    return re.findall(r"CLICKD_(\w+)_TOKEN", run.log)


@pytest.mark.parametrize("flag", NEEDED)
def test_each_way_to_write_an_open_address_is_refused_before_anything_is_made(start, clickd, flag):
    for host in ("0.0.0.0", "0", "[::]", "[::ffff:0.0.0.0]", "open-host"):
        run = start(flag, f"{host}:7072")
        assert named_tokens(run) == NEEDED[flag]
        assert f"{flag} {host}:7072" in run.log
    assert "HOST:PORT" in start(flag, ":7072").log
    assert not (clickd.folder / "state").exists()


@pytest.mark.parametrize("flag", NEEDED)
def test_a_port_needs_each_of_its_tokens_and_no_other(start, flag):
    other_port = ("--http" if flag == "--listen" else "--listen", "127.0.0.1:7073")
    words = (flag, "open-host:7072", *other_port)
    for missing in NEEDED[flag]:
        assert named_tokens(start(*words, tokens={*NEEDED[flag]} - {missing})) == [missing]
    run = start(*words, tokens=NEEDED[flag])
    assert (run.status, run.log.count(WARNING)) == (0, 1), run.log


def test_a_clients_certificate_is_a_guard_and_the_daemons_own_is_not(start, tmp_path):
    certificate, key = make_certificate(tmp_path, "daemon")
    words = (*BOTH_OPEN, "--tls-cert", certificate, "--tls-key", key)
    assert named_tokens(start(*words)) == NEEDED["--http"]
    run = start(*words, "--tls-ca", certificate)
    assert run.status == 0 and WARNING not in run.log


def test_a_trusted_network_needs_no_token_but_the_admin_ports(start):
    words = (*BOTH_OPEN, "--set=server.trust_network=true")
    run = start(*words)
    assert run.status == 0 and WARNING not in run.log
    run = start(*words, "--admin", "0.0.0.0:7072")
    assert run.status == 2 and "CLICKD_ADMIN_TOKEN" in run.log
