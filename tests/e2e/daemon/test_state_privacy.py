"""The journal holds ids as they were sent, so a state folder is its owner's alone."""

import json
import os
import stat
import tarfile

import pytest

from support.daemon import ANY_PORTS
from support.program import ROOT, Clickd
from support.traffic import BATCH, make_rows

STRANGER = 4321
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to give files away")


@pytest.fixture(autouse=True)
def no_umask():
    usual = os.umask(0)
    yield
    os.umask(usual)


class Unprivileged(Clickd):
    """Without its capabilities, root is a user like any other."""

    def command_line(self, *words):
        return ["setpriv", "--bounding-set=-all", "--inh-caps=-all", *super().command_line(*words)]


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def open_entries(folder):
    return {entry.name for entry in folder.iterdir() if mode(entry) & 0o077}


def make_volume(folder):
    """As Kubernetes mounts one under fsGroup: another's, and writable through its group."""
    folder.mkdir(exist_ok=True)
    os.chown(folder, STRANGER, os.getegid())
    folder.chmod(0o2775)


def fill(serve, clickd, checkpoint, other_checkpoint):
    """Returns a daemon that has made every kind of file in its folder."""
    (clickd.folder / "watched").mkdir()
    chores = ("--set=rollout.snapshot_every=1h", "--set=rollout.watch=watched")
    daemon = serve(clickd, "--from", checkpoint, *chores)
    daemon.learn(make_rows(BATCH))
    daemon.wait_for(snapshots_taken=1)
    daemon.command("load", other_checkpoint, "--force")
    names = {entry.name for entry in daemon.state.iterdir()}
    assert names >= {"admin.sock", "journal.mdb", "loaded-2.mdb", "snapshots", "watched.json"}
    return daemon


def unpack_release(folder):
    """With the modes that it had under the usual umask."""
    fixtures = ROOT / "tests" / "fixtures"
    (folder / "state" / "snapshots").mkdir(0o755, parents=True)
    with tarfile.open(fixtures / "state-3.tar.xz") as archive:
        for entry in archive:
            (folder / entry.name).write_bytes(archive.extractfile(entry).read())
            (folder / entry.name).chmod(0o644)
    return json.loads((fixtures / "state-3.json").read_text())


@pytest.mark.parametrize("is_made_before", [False, True])
def test_a_new_folder_is_private_and_a_save_elsewhere_follows_the_umask(
    serve, clickd, checkpoint, other_checkpoint, is_made_before
):
    if is_made_before:
        (clickd.folder / "state").mkdir()
    daemon = fill(serve, clickd, checkpoint, other_checkpoint)
    assert mode(daemon.state) == 0o700
    assert open_entries(daemon.state) == set()
    daemon.command("save", "saved")
    saved = clickd.folder / "saved"
    assert (mode(saved), {mode(file) for file in saved.iterdir()}) == (0o777, {0o666})


@needs_root
def test_on_another_users_volume_each_entry_is_private(
    serve, tmp_path, checkpoint, other_checkpoint
):
    make_volume(tmp_path / "state")
    daemon = fill(serve, Unprivileged(tmp_path), checkpoint, other_checkpoint)
    assert mode(daemon.state) == 0o2775
    assert open_entries(daemon.state) == set()


@pytest.mark.parametrize(("before", "after"), [(0o755, 0o700), (0o1777, 0o1777)])
def test_a_released_folder_is_closed_and_the_users_own_files_keep_their_modes(
    serve, clickd, before, after
):
    known = unpack_release(clickd.folder)
    state = clickd.folder / "state"
    state.chmod(before)
    (state / "notes.txt").touch()
    daemon = serve(clickd)
    assert mode(state) == after
    assert open_entries(state) == {"notes.txt"}
    assert daemon.scores(known["rows"]) == pytest.approx(known["scores"], abs=1e-5)


@needs_root
def test_a_journal_that_cannot_be_kept_from_everyone_stops_the_start(serve, tmp_path):
    clickd = Unprivileged(tmp_path)
    unpack_release(tmp_path)
    make_volume(tmp_path / "state")
    journal = tmp_path / "state" / "journal.mdb"
    os.chown(journal, STRANGER, os.getegid())
    journal.chmod(0o664)
    refusal = clickd.error("serve", "--state", "state", *ANY_PORTS)
    assert f"{journal} can be read by every user" in refusal
    journal.chmod(0o660)
    assert len(serve(clickd).scores(make_rows(3))) == 3


@needs_root
@pytest.mark.parametrize("words", [("export",), ("status",), ("serve", *ANY_PORTS)])
def test_another_user_is_told_whose_folder_it_is(tmp_path, words):
    unpack_release(tmp_path)
    os.chown(tmp_path / "state", STRANGER, STRANGER)
    (tmp_path / "state").chmod(0o700)
    refusal = Unprivileged(tmp_path).error(*words, "--state", "state")
    assert "open only to the daemon's user" in refusal
