"""Flags, help, exit statuses, and what goes to which stream."""

import contextlib
import json
import os
import pty
import select
import subprocess

import numpy as np
import pytest
from made_up import HEADER, click_lines, clicks, train

from support.program import wait_until

COMMANDS = "train eval predict inspect serve feed status save load rollback selftest demo bench"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "no command was given"),
        ("trian", 'unknown command "trian"; the nearest is train'),
        ("train d --ot m", "unknown flag --ot; the nearest known flag is --out"),
        ("train d", "train needs --out CKPT"),
        ("train d --out", "--out needs a value"),
        ("train d --out --json", "--out needs a value"),
        ("train d --out a --out b", "--out is given twice"),
        ("train d --out m", "train needs -c CONFIG, or --from CKPT"),
        ("train d --out m -c absent.yaml", "absent.yaml: No such file"),
        ("train --out m", "too few arguments\nusage: clickd train"),
        ("inspect a b", "too many arguments\nusage: clickd inspect"),
        ("eval m d --out x", "eval does not take --out"),
        ("eval m d --json=yes", "--json takes no value"),
        ("predict m", "predict needs a checkpoint or --server ADDR, and data"),
        ("inspect m --set threads", "--set threads: expected KEY=VALUE"),
    ],
)
def test_wrong_usage_exits_with_2_and_names_the_cause(clickd, line, cause):
    done = clickd.run(*line.split(), status=2)
    assert cause in done.stderr
    assert done.stdout == ""


def test_help_lists_every_command_and_each_has_its_own(clickd):
    overview = clickd.run("--help").stdout
    assert clickd.run("help").stdout == overview
    assert clickd.run("help", "train").stdout == clickd.run("train", "-h").stdout
    for command in COMMANDS.split():
        assert f"\n  {command} " in overview
        assert clickd.run(command, "--help").stdout.startswith(f"usage: clickd {command}")


def test_the_version_is_the_one_in_checkpoints(clickd, tmp_path):
    train(clickd, clicks(1))
    manifest = json.loads((tmp_path / "model" / "manifest.json").read_text())
    assert clickd.run("--version").stdout == manifest["written_by"] + "\n"


@pytest.mark.parametrize(
    "line",
    [
        "--json -c config.yaml --out m train ./-data",
        "train --config=config.yaml ./-data --json -o m",
        "train --json --out=m -c config.yaml -- -data",
    ],
)
def test_flags_may_stand_anywhere(clickd, tmp_path, line):
    expected = train(clickd, clicks(20))
    (tmp_path / "-data").write_text(clicks(20))
    assert json.loads(clickd.run(*line.split()).stdout) == expected


def test_plain_output_says_what_json_says(clickd):
    train(clickd, clicks(100))
    lines = clickd.run("eval", "model", "-", input=clicks(100)).stdout.splitlines()
    plain = {key: json.loads(value) for key, value in (line.split(": ") for line in lines)}
    result = clickd.json("eval", "model", "-", input=clicks(100))
    assert plain == {key: x and pytest.approx(x, rel=1e-3) for key, x in result.items()}
    described = clickd.run("inspect", "model").stdout
    assert f"digest: {clickd.json('inspect', 'model')['digest']}\n" in described
    assert "settings.model.dim: 4\n" in described


def test_scores_have_nine_digits(clickd):
    train(clickd, clicks(100))
    lines = clickd.run("predict", "model", "-", input=clicks(100)).stdout.splitlines()
    assert lines == [f"{np.float32(line):.9g}" for line in lines]
    assert clickd.json("predict", "model", "-", input=clicks(100)) == {
        "scores": [float(line) for line in lines]
    }


@pytest.mark.parametrize("command", ["eval model", "predict model", "train --from model --out new"])
def test_a_missing_file_fails_before_any_result(clickd, tmp_path, command):
    train(clickd, clicks(1))
    (tmp_path / "data.csv").write_text(clicks(2000))
    done = clickd.run(*command.split(), "data.csv", "absent.csv", status=1)
    assert (done.stdout, done.stderr) == ("", "clickd: absent.csv: No such file or directory\n")


def test_a_full_disk_under_the_output_is_a_failure(clickd, tmp_path):
    train(clickd, clicks(1))
    words = ["train", "--from", "model", "-", "--out", "new", "--scores", "/dev/full"]
    assert "cannot write to /dev/full" in clickd.error(*words, input=clicks(5))
    with open("/dev/full", "w") as full:
        options = {"cwd": tmp_path, "env": clickd.environment, "stdout": full}
        assert subprocess.run(clickd.command_line("inspect", "model"), **options).returncode == 1


def test_several_epochs_refuse_a_pipe(clickd):
    train(clickd, clicks(1))
    words = ["train", "--from", "model", "-", "--out", "new", "--set=train.epochs=2"]
    assert "can be read only once" in clickd.error(*words, input=clicks(5), status=2)


def start_training(clickd, out, log):
    line = clickd.command_line("train", "--from", "model", "-", "--out", out, "--json")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
    process = subprocess.Popen(line, cwd=clickd.folder, env=clickd.environment, text=True, **pipes)
    process.stdin.write(HEADER)
    return process


def read_ready(terminal):
    with contextlib.suppress(OSError):  # how a terminal ends
        return os.read(terminal, 65536) if select.select([terminal], [], [], 0)[0] else b""
    return b""


def test_progress_is_shown_on_a_terminal_and_nowhere_else(clickd):
    """Both runs get rows until the one on the terminal has shown progress twice."""
    train(clickd, clicks(1))
    terminal, its_end = pty.openpty()
    shown, rows = bytearray(), "".join(click_lines(1000))
    with (
        start_training(clickd, "a", subprocess.PIPE) as piped,
        start_training(clickd, "b", its_end) as watched,
    ):

        def feed_and_look():
            for process in (piped, watched):
                process.stdin.write(rows)
            shown.extend(read_ready(terminal))
            return shown.count(b"training: ") >= 2

        wait_until(feed_and_look, "progress")
        (report, log), (watched_report, _) = piped.communicate(), watched.communicate()
    os.close(its_end)
    shown.extend(b"".join(iter(lambda: read_ready(terminal), b"")))
    os.close(terminal)
    assert json.loads(report) == json.loads(watched_report)
    assert log == ""
    assert b" examples, " in shown
    assert shown.endswith(b"\r\033[K")
