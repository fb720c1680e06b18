"""What a daemon asks of a card before it serves there, and the choice that `auto` keeps."""

import json
import re
import shutil

import pytest

from support import wire
from support.daemon import Daemon
from support.program import EMULATOR, ROOT, Clickd
from support.traffic import make_rows

pytestmark = pytest.mark.skipif(not EMULATOR.exists(), reason="needs the CUDA emulator")

ROWS = make_rows(32, seed=101)
BF16 = "--set=runtime.precision=bf16"
DISAGREES = "does not score this model as the CPU does"


def emulated(folder, device, **variables):
    """On sm_80, since the emulator's default card has no products in bf16."""
    clickd = Clickd(folder, device)
    clickd.defaults.append("runtime.threads=1")
    clickd.environment["CLICKD_CUDA_PLUGIN"] = str(EMULATOR)
    for name, value in ({"CARD": 80} | variables).items():
        clickd.environment[f"CLICKD_EMULATOR_{name}"] = str(value)
    return clickd


def test_cuda_does_not_start_on_a_card_that_would_learn_wrongly(tmp_path, config):
    clickd = emulated(tmp_path, "cuda", FAULT="wrong_16_bit_products")
    words = ["--cold-start", "-c", config, "--set=train.precision=bf16"]
    message = clickd.error(*Daemon(clickd, (), "state").serve_words(*words))
    assert "runtime.device is cuda" in message and "failed its self-test" in message


def test_a_card_without_room_is_not_called_wrong(tmp_path, config):
    clickd = emulated(tmp_path, "cuda", MEMORY=30 << 20)
    message = clickd.error(*Daemon(clickd, (), "state").serve_words("--cold-start", "-c", config))
    assert "out of memory" in message and DISAGREES not in message


def test_a_daemon_whose_card_fails_under_a_step_exits(serve, tmp_path, checkpoint):
    switch = tmp_path / "fault"
    clickd = emulated(tmp_path, "cuda", FAULT=f"cudaLaunchKernel:{switch}")
    daemon = serve(clickd, "--from", checkpoint)
    learned = daemon.status()["examples_learned"]
    daemon.command("pause")
    daemon.send(ROWS)
    switch.touch()
    daemon.admin("Resume")
    daemon.process.wait(wire.CALL_SECONDS)
    daemon.stop(status=1)
    assert "the device has failed: cannot launch" in daemon.log
    switch.unlink()
    daemon.start()
    daemon.wait_for(examples_learned=learned + len(ROWS))


def test_a_replay_takes_the_device_that_the_daemon_was_given(serve, tmp_path, checkpoint):
    daemon = serve(emulated(tmp_path, "cuda"), "--from", checkpoint)
    daemon.learn(ROWS)
    saved = daemon.command("save", "saved")["digest"]
    words = ["replay", "--state", daemon.state, "--from", checkpoint, "--out", "replayed"]
    assert emulated(tmp_path, "auto").json(*words)["digest"] == saved


@pytest.mark.parametrize("fault", ["wrong_16_bit_products", "wrong_graphs"])
def test_a_version_that_the_card_scores_wrongly_is_refused(
    serve, tmp_path, checkpoint, other_checkpoint, fault
):
    switch = tmp_path / "fault"
    daemon = serve(
        emulated(tmp_path, "cuda", FAULT=f"{fault}:{switch}"), "--from", checkpoint, BF16
    )
    before = daemon.predict(ROWS)
    switch.touch()
    assert DISAGREES in daemon.command_error("load", other_checkpoint, "--force")
    switch.unlink()
    assert daemon.predict(ROWS) == before
    daemon.command("load", other_checkpoint)
    assert daemon.predict(ROWS).step == 30


def test_auto_holds_one_trial_and_keeps_its_outcome(serve, tmp_path, checkpoint):
    daemon = serve(emulated(tmp_path, "auto"), "--from", checkpoint)
    kept = daemon.state / "device.json"
    outcome = json.loads(kept.read_text())
    assert daemon.status()["device"] == outcome["device"] == "cpu"
    rates = re.search(r"trial: .* scores (\d+) candidates a second .* the CPU (\d+)", daemon.log)
    assert [int(rate) for rate in rates.groups()] == [outcome["card_rate"], outcome["cpu_rate"]]

    def restart(*words):
        daemon.restart("--from", checkpoint, *words)
        return daemon.status()["device"], "trial: " in daemon.log

    assert restart() == ("cpu", False) and f"delete {kept}" in daemon.log
    assert restart("--set=runtime.device=cuda") == ("cuda", False)
    assert restart() == ("cuda", False)
    assert restart("--set=runtime.cache_size=9GiB") == ("cpu", False) and "MiB free" in daemon.log
    daemon.clickd.environment["CLICKD_EMULATOR_FAULT"] = "no_device"
    assert restart() == ("cpu", False) and "chosen earlier cannot be used" in daemon.log
    del daemon.clickd.environment["CLICKD_EMULATOR_FAULT"]
    assert restart() == ("cuda", False)
    daemon.clickd.environment["CLICKD_EMULATOR_MEMORY"] = str(200 << 20)
    assert restart() == ("cpu", False) and re.search(r"has \d+ MiB free, and needs \d+", daemon.log)
    del daemon.clickd.environment["CLICKD_EMULATOR_MEMORY"]
    daemon.clickd.environment["CLICKD_EMULATOR_CARD"] = "90"
    assert restart() == ("cpu", True)

    kept.write_text(kept.read_text().replace('"cpu"', '"cuda"'))
    assert restart() == ("cpu", True) and "device.json is damaged" in daemon.log
    assert restart("--set=runtime.device=cpu") == ("cpu", False) and not kept.exists()
    assert restart() == ("cpu", True)


def test_a_stored_choice_of_format_1_is_kept(serve, tmp_path, checkpoint):
    daemon = serve(emulated(tmp_path, "auto"), "--from", checkpoint)
    shutil.copy(ROOT / "tests/fixtures/device-1.json", daemon.state / "device.json")
    daemon.restart()
    assert daemon.status()["device"] == "cuda" and "trial: " not in daemon.log


def test_auto_keeps_no_choice_that_a_fault_made(serve, tmp_path, checkpoint):
    daemon = serve(
        emulated(tmp_path, "auto", FAULT="wrong_16_bit_products"), "--from", checkpoint, BF16
    )
    assert daemon.status()["device"] == "cpu" and "trial: " not in daemon.log
    assert not (daemon.state / "device.json").exists()


def test_the_check_needs_no_scratch_folder(serve, tmp_path, checkpoint):
    clickd = emulated(tmp_path, "cuda")
    daemon = serve(clickd, "--from", checkpoint)
    clickd.environment["TMPDIR"] = str(tmp_path / "gone")
    daemon.restart()
    assert "agrees with the CPU" in daemon.log


def test_a_cache_that_sizes_itself_leaves_room_for_loads(
    serve, tmp_path, checkpoint, other_checkpoint
):
    clickd = emulated(tmp_path, "cuda", MEMORY=256 << 20)
    daemon = serve(clickd, "--from", checkpoint, "--set=runtime.cache_size=auto")
    daemon.learn(ROWS)
    daemon.command("load", other_checkpoint, "--force")
    daemon.command("rollback")
    sizes = re.findall(r"cache: (\d+) MiB, of the (\d+) MiB", daemon.log)
    assert len(sizes) == 3 and len({cache for cache, _ in sizes}) == 1
    cache, free = map(int, sizes[0])
    assert 0 < cache < free / 2 and free <= 256
    assert cache * 2**20 / 200 < daemon.metric("clickd_cache_capacity_rows") < cache * 2**20 / 40
    assert "will not be compared" not in daemon.log
