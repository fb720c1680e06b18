"""`clickd load`: a checkpoint takes over under traffic, or is refused and changes nothing."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np

from support import wire
from support.program import wait_until
from support.traffic import assert_same_scores, continuous, make_rows, offline_scores

ROWS = make_rows(24)


def test_twenty_loads_under_traffic_fail_no_request_and_mix_no_versions(
    daemon_on_each_device, checkpoint, other_checkpoint
):
    daemon, request = daemon_on_each_device, wire.request(ROWS)
    scores = {c: offline_scores(daemon.clickd, c, ROWS) for c in (checkpoint, other_checkpoint)}
    assert np.abs(scores[checkpoint] - scores[other_checkpoint]).min() > 1e-5
    sources = {daemon.status()["version"]: checkpoint}
    with continuous(lambda: daemon.call("Predict", request)) as clients:
        for source in [other_checkpoint, checkpoint] * 10:
            version = daemon.command("load", source)["version"]
            sources[version] = source
            assert daemon.call("Predict", request).version == version
            clients.wait_for_reply(lambda reply, new=version: reply.version == new, version)
    assert len({reply.version for reply in clients.replies}) == 21
    for reply in clients.replies:
        assert_same_scores(daemon.clickd.device, reply.scores, scores[sources[reply.version]])


def test_a_half_copied_checkpoint_is_refused_by_file_name_and_loads_once_complete(
    daemon_on_each_device, other_checkpoint, tmp_path
):
    daemon = daemon_on_each_device
    before = daemon.predict(ROWS)
    copy = shutil.copytree(other_checkpoint, tmp_path / "copy")
    for file in sorted(copy.iterdir()):
        whole = file.read_bytes()
        half = whole[: len(whole) // 2]
        file.unlink()
        assert file.name in daemon.command_error("load", copy)
        for partial in (half, half.ljust(len(whole), b"\0")):  # some tools set the size first
            file.write_bytes(partial)
            assert file.name in daemon.command_error("load", copy)
        file.write_bytes(whole)
    assert daemon.predict(ROWS) == before
    assert daemon.command("load", copy)["previous_version"] == before.version
    expected = offline_scores(daemon.clickd, other_checkpoint, ROWS)
    assert_same_scores(daemon.clickd.device, daemon.scores(ROWS), expected)


def serial_of(daemon):
    """A version's name begins with its number: v12-..."""
    return int(daemon.status()["version"].split("-")[0][1:])


def load_until_refused(load, sources):
    """Returns how many loads were acknowledged."""
    done = 0
    try:
        while True:
            load(wire.MESSAGES["clickd.v1.LoadRequest"](path=str(sources[(done + 1) % 2])))
            done += 1
    except grpc.RpcError as error:
        assert error.code().name == "UNAVAILABLE", error
        return done


def test_a_crash_during_a_load_leaves_one_whole_version(daemon, checkpoint, other_checkpoint):
    sources = (checkpoint, other_checkpoint)
    scores = [list(offline_scores(daemon.clickd, source, ROWS)) for source in sources]
    for delay in (0.003, 0.01, 0.02, 0.04, 0.07):  # only to vary where the kill lands
        daemon.command("load", checkpoint)
        serial = serial_of(daemon)
        with ThreadPoolExecutor(1) as pool:
            load = wire.method(daemon.admin_channel, "clickd.v1.Admin/Load")
            loads = pool.submit(load_until_refused, load, sources)
            wait_until(lambda n=serial: serial_of(daemon) > n, "the loads to be under way")
            time.sleep(delay)
            daemon.process.kill()
        daemon.crash_and_restart()
        swaps = serial_of(daemon) - serial
        assert swaps - loads.result() in (0, 1)
        assert list(daemon.scores(ROWS)) == scores[swaps % 2]
        assert len(list(daemon.state.glob("version-*.mdb"))) == 2
