"""Each flag that a command's help lists acts, and any other is refused. The man page and the
shells' completion are made from the same help."""

import re
import subprocess

import pytest

from support.certificates import make_certificate
from support.program import PROGRAM
from support.traffic import make_rows, write_csv


def help_of(*words):
    return subprocess.check_output([PROGRAM, *words, "--help"], text=True)


def flags_of(*words):
    """Each with whether it takes a value."""
    lines = re.findall(r"^  (?:-., )?(--\S+)( \S)?", help_of(*words), re.M)
    return {flag: bool(value) for flag, value in lines}


COMMANDS = re.findall(r"^  ([a-z]+) ", help_of(), re.M)
FLAGS = {flag: valued for command in COMMANDS for flag, valued in flags_of(command).items()}
OPERATING = "--state state"
SOUND_LINES = {
    "init": "rows.csv",
    "train": "rows.csv --from model --out new",
    "eval": "model rows.csv --group item",
    "predict": "rows.csv --server ADDRESS",
    "inspect": "model",
    "serve": "--state other --from model --listen 127.0.0.1:0 --http 127.0.0.1:0",
    "feed": "rows.csv --server ADDRESS",
    "save": f"FOLDER/saved {OPERATING}",
    "load": f"FOLDER/model {OPERATING}",
    "forget": f"user u1 {OPERATING}",
    "replay": f"--from model --out replayed {OPERATING}",
    "export": f"--out rows.jsonl {OPERATING}",
} | dict.fromkeys(["selftest", "demo", "bench"], "")

# A flag shows that it is read by a complaint about its value, "/dev/null/odd". Some are read only
# in company, and switches show otherwise. Each entry is what to add, and what is then printed.
ODD = "/dev/null/odd"
SERVER = "--server ADDRESS --admin-token-file token"
TLS = "--tls-cert cert.pem --tls-key key.pem --tls-ca cert.pem"
PROBES = {
    "--set": ("--set runtime.threads=odd", "odd"),
    "--out": (f"--out {ODD}", "/dev/null"),
    **{flag: (re.sub(rf"{flag} \S+", f"{flag} {ODD}", TLS), ODD) for flag in TLS.split()[::2]},
    "--admin": (f"--admin {ODD} --admin-token-file token", ODD),
    "--redis": (f"--redis {ODD}", "redis://"),
    "--valid-sample-rate": ("--valid rows.csv --valid-sample-rate odd", "odd"),
    "--json": ("--json", r"\A\{"),
    "--log-format": ("--log-format odd", "text or json"),
    "--help": ("--help", "usage"),
    "--version": ("--version", r"\Aclickd \d"),
    "--skip-bad-rows": ("bad.csv --skip-bad-rows", "skipped bad.csv"),
    "--resume": ("--resume --out model", "other than --from"),
    "--start-over": ("--resume --start-over", "not both"),
    "--cold-start": ("--cold-start", "not both"),
    "--replica": ("--replica", "not both"),
    "--publish": ("--publish", "needs --redis"),
    "--catch-up": ("--catch-up --since 1h", "not both"),
    "--leave-out": (f"--leave-out {ODD}..", ODD),
    "--skip": (f"--skip --until {ODD}", ODD),
    ("resume", "--since"): (f"--skip --since {ODD}", ODD),
    ("resume", "--until"): (f"--skip --until {ODD}", ODD),
    ("serve", "--admin-token-file"): (f"--admin 127.0.0.1:0 --admin-token-file {ODD}", ODD),
    ("init", "--set"): ("--set data.label=odd", "odd"),
    ("load", "--set"): ("--set train.seed=odd", "odd"),
}
# These take long to show, and the tests of their commands show them.
SLOW = {"selftest": {"--json"}, "demo": {"--json"}, "bench": {"--json"}, "load": {"--force"}}


def line_with(command, added):
    """The sound line, without the flags that are given again or that would clash."""
    line = SOUND_LINES.get(command, OPERATING)
    if "--state" in line and command != "serve" and re.search("--(server|tls|admin)", added):
        line = line.replace(OPERATING, SERVER)
    if command == "feed" and "--redis" in added:
        line = line.replace("--server ADDRESS", "--config shop.yaml")
    for flag in re.findall(r"--\S+", added):
        line = re.sub(rf"{flag} \S+", "", line)
    return f"{command} {line} {added}"


@pytest.fixture
def printed(daemon, checkpoint, config):
    folder = daemon.clickd.folder
    (folder / "model").symlink_to(checkpoint)
    (folder / "shop.yaml").symlink_to(config)
    (folder / "token").write_text("a-token-of-enough-length")
    for name, path in zip(("cert.pem", "key.pem"), make_certificate(folder, "own"), strict=True):
        (folder / name).symlink_to(path)
    write_csv(folder / "rows.csv", make_rows(40))
    write_csv(folder / "bad.csv", [make_rows(1)[0] | {"price": "cheap"}])
    daemon.command("load", "model")  # for a rollback

    def run(line):
        line = line.replace("ADDRESS", daemon.address).replace("FOLDER", str(folder))
        words = daemon.clickd.command_line(*line.split())
        options = {"cwd": folder, "env": daemon.clickd.environment, "text": True, "timeout": 120}
        done = subprocess.run(words, capture_output=True, **options)
        assert done.returncode in (0, 1, 2), done.stderr
        return done.stdout + done.stderr

    return run


@pytest.mark.parametrize("command", COMMANDS)
def test_each_flag_that_help_lists_is_read(printed, command):
    assert set(re.findall(r"--[a-z-]+", help_of(command).splitlines()[0])) <= {*flags_of(command)}
    for flag in flags_of(command).keys() - SLOW.get(command, set()):
        added, sign = PROBES.get((command, flag)) or PROBES.get(flag) or (f"{flag} {ODD}", ODD)
        output = printed(line_with(command, added))
        assert re.search(sign, output), (flag, output)
        assert not re.search("does not take|goes with|would do nothing", output), (flag, output)


@pytest.mark.parametrize("command", COMMANDS)
def test_each_other_flag_is_refused(clickd, command):
    for flag in FLAGS.keys() - flags_of(command).keys():
        added = "--set train.seed=2" if flag == "--set" else f"{flag} {'x' * FLAGS[flag]}"
        words = f"{command} {SOUND_LINES.get(command, OPERATING)} {added}".split()
        refusal = f"{command} reads no settings" if flag == "--set" else f"does not take {flag}"
        assert refusal in clickd.error(*words, status=2)


def test_the_overview_tells_which_flags_every_command_takes():
    common = set(re.findall(r"--[a-z-]+", help_of().split("Every command")[1]))
    assert common == set.intersection(*({*flags_of(command)} for command in COMMANDS))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("predict model d --tls-ca ca", "--tls-ca goes with --server"),
        ("predict model d --predict-token-file t", "--predict-token-file goes with --server"),
        ("feed d --redis redis://127.0.0.1:1 --feedback-token-file t", "goes with --server"),
        ("feed d --server 127.0.0.1:1 --set feedback.stream=s", "would do nothing"),
        ("status --state s --tls-ca ca", "--tls-ca goes with --server"),
        ("export --state s --json", "--json goes with --out"),
        ("train d --out m --set feedback.negative_sample_rate=0.5", "would do nothing"),
        ("eval m d --set server.shed_after=1s", "would do nothing"),
        ("bench --set model.dim=4", "bench reads only runtime"),
        ("resume --state s --set feedback.breaker.limit=3", "would do nothing"),
    ],
)
def test_what_could_not_act_is_refused(clickd, line, cause):
    assert cause in clickd.error(*line.split(), status=2)
