"""Starting, stopping and starting again on a state folder."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from support import wire
from support.daemon import ANY_PORTS
from support.program import CUDA_PLUGIN, EMULATOR
from support.traffic import BATCH, make_rows, train

ROWS = make_rows(4 * BATCH)
NEW_SETTINGS = ["train.optimizer.lr=0.1", "train.embedding_optimizer.lr=0.5", "train.batch_size=8"]
NEW_SETTINGS += ["train.average=false"]


def refused_start(clickd, *words, status=2):
    return clickd.error("serve", "--state", "state", *ANY_PORTS, *words, status=status, timeout=120)


def test_a_restart_half_way_changes_no_bit(daemon_on_each_device, checkpoint):
    daemon, rows = daemon_on_each_device, make_rows(1024)
    daemon.learn(rows[:512])
    before = daemon.predict(ROWS)
    daemon.restart()
    assert "at step 52, with 0 examples to learn" in daemon.log
    assert daemon.predict(ROWS) == before
    assert daemon.learn(rows[512:])["examples_learned"] == 1024
    assert daemon.digest() == train(daemon.clickd, rows, "--from", checkpoint)["digest"]


def send_until_refused(address):
    """Returns how many rows were acknowledged."""
    message, accepted = wire.feedback(ROWS[:3]), 0
    with wire.open_channel(address) as channel:
        send = wire.method(channel, "clickd.v1.Predictor/SendFeedback")
        try:
            while True:
                accepted += send(message, timeout=wire.CALL_SECONDS).accepted
        except grpc.RpcError:
            return accepted


def test_sigterm_answers_every_call_that_it_took(daemon):
    with ThreadPoolExecutor(4) as pool:
        senders = [pool.submit(send_until_refused, daemon.address) for _ in range(4)]
        try:
            step = daemon.wait_for_status(lambda status: status["step"] > 30, "learning")["step"]
        finally:
            daemon.stop()
    daemon.start()
    status = daemon.status()
    assert status["examples_accepted"] == sum(sender.result() for sender in senders)
    assert status["committed_step"] >= step


def test_an_empty_state_never_serves_an_untrained_model_unasked(clickd, config, checkpoint):
    assert "--cold-start" in refused_start(clickd, "-c", config)
    assert "config" in refused_start(clickd, "--cold-start")
    assert "not both" in refused_start(clickd, "--cold-start", "--from", checkpoint)
    assert not (clickd.folder / "state").exists()


def test_a_first_start_that_failed_leaves_the_state_empty(serve, clickd, checkpoint):
    assert "no such checkpoint" in refused_start(clickd, "--from", "absent", status=1)
    assert "holds no model" in refused_start(clickd)
    assert serve(clickd, "--from", checkpoint).status()["step"] == 20


def test_a_restart_needs_neither_the_checkpoint_nor_its_path(serve, clickd, checkpoint, tmp_path):
    daemon = serve(clickd, "--from", shutil.copytree(checkpoint, tmp_path / "copy"))
    daemon.learn(ROWS)
    shutil.rmtree(tmp_path / "copy")
    for words in (daemon.words, ("--from", checkpoint), ("--cold-start",), ("--log-format=text",)):
        daemon.restart(*words)
        assert daemon.status()["step"] == 24


def test_another_checkpoint_or_shape_is_an_error_that_points_to_load(daemon, other_checkpoint):
    before = daemon.predict(ROWS)
    daemon.stop()
    for words, cause in [
        (("--from", other_checkpoint), str(other_checkpoint)),
        (("--set=model.dim=8",), "model.dim"),
        (("--set=features=[{name: item, type: id}]",), "features"),
    ]:
        message = refused_start(daemon.clickd, *words)
        assert cause in message
        assert "`clickd load`" in message
    daemon.start()
    assert daemon.predict(ROWS) == before


def test_the_same_arguments_do_not_undo_a_load(serve, clickd, config, checkpoint):
    daemon = serve(clickd, "-c", config, "--from", checkpoint)
    train(clickd, ROWS, "-c", config, "--set=model.dim=8", "--set=train.batch_size=32", out="wide")
    daemon.command("load", "wide")
    loaded = daemon.predict(ROWS)
    daemon.crash_and_restart()
    assert daemon.predict(ROWS) == loaded
    daemon.learn(ROWS)
    assert daemon.digest() == train(clickd, ROWS, "--from", "wide")["digest"]


@pytest.mark.parametrize("setting", NEW_SETTINGS)
def test_a_changed_setting_applies_to_new_feedback_alone(daemon, checkpoint, setting):
    clickd, change = daemon.clickd, f"--set={setting}"
    daemon.send(ROWS[:24])
    daemon.crash_and_restart("--from", checkpoint, change)
    daemon.learn(ROWS[24:56])
    daemon.crash_and_restart()
    daemon.wait_for(backlog=0)
    train(clickd, ROWS[:24], "--from", checkpoint, out="first")
    assert daemon.digest() == train(clickd, ROWS[24:56], "--from", "first", change)["digest"]
    daemon.restart()
    daemon.learn(ROWS)
    assert daemon.digest() == train(clickd, ROWS, "--from", "trained", out="last")["digest"]


def test_changes_add_up_even_if_the_learner_has_not_reached_the_first(daemon, checkpoint):
    changes = [f"--set={setting}" for setting in NEW_SETTINGS]
    daemon.command("pause")
    for change in changes:
        daemon.restart(change)
    daemon.command("resume")
    daemon.learn(ROWS)
    assert daemon.digest() == train(daemon.clickd, ROWS, "--from", checkpoint, *changes)["digest"]


def test_only_the_config_renames_a_daemon(daemon, other_checkpoint):
    daemon.command("load", other_checkpoint, "--set=name=retrained")
    assert daemon.status()["name"] == "shop"
    daemon.restart("--set=train.batch_size=8")
    assert daemon.status()["name"] == "shop"
    daemon.restart("--set=name=market")
    assert daemon.status()["name"] == "market"


def test_a_second_daemon_on_one_state_is_refused(daemon, checkpoint):
    assert "in use" in refused_start(daemon.clickd, "--from", checkpoint, status=1)
    assert daemon.command("status")["step"] == 20


@pytest.mark.parametrize("flag", ["--listen", "--http"])
def test_a_second_daemon_on_one_port_is_refused(daemon, checkpoint, flag):
    taken = daemon.status()[flag.removeprefix("--")]
    ports = {"--listen": "127.0.0.1:0", "--http": "127.0.0.1:0"} | {flag: taken}
    words = ["--state=second", "--from", checkpoint, *map("=".join, ports.items())]
    message = daemon.clickd.error("serve", *words, timeout=120)
    assert all(part in message for part in (flag, taken, "in use"))


def test_a_state_path_may_be_longer_than_a_socket_address(serve, clickd, checkpoint):
    (clickd.folder / ("long " * 40)).mkdir()
    daemon = serve(clickd, "--from", checkpoint, state="long " * 40 + "/state")
    daemon.learn(ROWS)
    daemon.crash_and_restart()
    daemon.wait_for(backlog=0)
    assert daemon.command("status")["step"] == 24


def test_commands_say_when_no_daemon_runs(daemon):
    daemon.kill()
    assert "no daemon answers" in daemon.command_error("status")
    assert "no daemon runs in absent" in daemon.clickd.error("pause", "--state", "absent")


def stop_beyond_repair(daemon, checkpoint):
    """A version that was rolled back to has no base for a repair, until it is saved."""
    daemon.learn(ROWS)
    daemon.command("load", checkpoint)
    daemon.command("rollback")
    daemon.stop()


def test_a_damaged_state_folder_is_refused_by_file_name(daemon, checkpoint):
    stop_beyond_repair(daemon, checkpoint)
    for name in ("state.json", "journal.mdb", "version-1.mdb"):
        file = daemon.state / name
        whole = file.read_bytes()
        for content in (b"", whole[:100], bytes(len(whole))):
            file.write_bytes(content)
            assert name in refused_start(daemon.clickd, status=1)
        file.unlink()
        assert name in refused_start(daemon.clickd, "--from", checkpoint, status=1)
        file.write_bytes(whole)
    daemon.start()
    assert daemon.status()["step"] == 24


@pytest.mark.parametrize("name", ["journal.mdb", "version-1.mdb"])
def test_a_half_copied_database_is_refused_by_file_name(daemon, checkpoint, name):
    stop_beyond_repair(daemon, checkpoint)
    file = daemon.state / name
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    assert name in refused_start(daemon.clickd, status=1)


def test_a_from_that_passed_once_passes_after_later_loads(daemon, checkpoint, other_checkpoint):
    daemon.command("load", other_checkpoint)
    daemon.restart("--from", other_checkpoint)
    version = daemon.command("load", checkpoint)["version"]
    daemon.restart()
    assert daemon.status()["version"] == version


def test_a_setting_that_a_load_replaced_is_pointed_out(daemon, checkpoint, other_checkpoint):
    daemon.restart("--from", checkpoint, "--set=train.optimizer.lr=0.5")
    daemon.restart()
    assert "differ from the config" not in daemon.log
    daemon.command("load", other_checkpoint)
    daemon.restart()
    assert "differ from the config" in daemon.log


def test_a_daemon_whose_gpu_fails_exits_and_loses_nothing(serve, clickd_on_each_device, checkpoint):
    clickd = clickd_on_each_device
    if clickd.device != "cuda" or CUDA_PLUGIN != EMULATOR:
        pytest.skip("only the emulator can fail on request")
    fault = clickd.folder / "fault"
    clickd.environment["CLICKD_EMULATOR_FAULT"] = f"cudaLaunchKernel:{fault}"
    daemon = serve(clickd, "--from", checkpoint)
    daemon.learn(ROWS)
    before = daemon.predict(ROWS)
    fault.touch()
    assert wire.refusal(daemon.predict, ROWS)[0] == "INTERNAL"
    daemon.process.wait(wire.CALL_SECONDS)
    daemon.stop(status=1)
    assert "the device has failed" in daemon.log
    fault.unlink()
    daemon.start()
    daemon.wait_for(backlog=0)
    assert daemon.predict(ROWS) == before
