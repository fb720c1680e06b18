"""Files that were damaged at rest."""

import random
import re
import shutil
import subprocess

import pytest
from xxhash import xxh3_64_hexdigest

from support.daemon import Daemon
from support.traffic import BATCH, make_rows, train

PAGE, BLANK = 4096, 16 * "0"


def test_a_flipped_byte_or_a_cut_anywhere_in_a_checkpoint_is_refused(serve, clickd, config):
    train(clickd, make_rows(200), "-c", config, "--set=train.admit_after=2")
    daemon, bad = serve(clickd, "--from", "trained"), clickd.folder / "bad"
    before = daemon.predict(make_rows(9))
    files = sorted(path.name for path in shutil.copytree(clickd.folder / "trained", bad).iterdir())
    assert len(files) == 7
    for name in files:
        whole = (bad / name).read_bytes()
        places = [0, 9, len(whole) // 3, len(whole) // 2, len(whole) - 3]
        flipped = [whole[:at] + bytes([whole[at] ^ 0x81]) + whole[at + 1 :] for at in places]
        for content in [*flipped, *(whole[:at] for at in places)]:
            (bad / name).write_bytes(content)
            with pytest.raises(Exception, match=name):
                daemon.admin("Load", path=str(bad), force=True)
        (bad / name).write_bytes(whole)
    assert daemon.predict(make_rows(9)) == before
    assert daemon.admin("Load", path=str(bad))["step"] == before.step


def test_a_manifest_cannot_lead_outside_its_folder(clickd, checkpoint):
    folder = shutil.copytree(checkpoint, clickd.folder / "inside")
    (folder / "dense.safetensors").rename(clickd.folder / "dense.safetensors")
    text = re.sub(r'(?<="manifest_xxh3": ")\w+', BLANK, (folder / "manifest.json").read_text())
    for outside in ("../dense.safetensors", clickd.folder / "dense.safetensors"):
        edited = text.replace("dense.safetensors", str(outside))
        before, _, after = edited.rpartition(BLANK)
        (folder / "manifest.json").write_text(before + xxh3_64_hexdigest(edited.encode()) + after)
        assert "inside/dense.safetensors" in clickd.error("inspect", folder)


@pytest.mark.parametrize("name", ["state.json", "journal.mdb", "version-1.mdb"])
def test_a_damaged_state_folder_is_named_and_its_snapshot_takes_over(
    serve, clickd, checkpoint, name
):
    start = shutil.copytree(checkpoint, clickd.folder / "start")
    no_copy = "--set=feedback.frozen_share=0"
    daemon = serve(clickd, "--from", start, no_copy, "--set=rollout.snapshot_every=1s")
    daemon.learn(make_rows(4 * BATCH))
    status = daemon.wait_for_status(lambda s: (s["snapshot"] or {}).get("step") == 24, "a snapshot")
    scores = daemon.scores(make_rows(9)).tolist()
    daemon.stop()
    # Out of the daemon's reach, or it would repair its store from there.
    snapshot = shutil.move(status["snapshot"]["path"], clickd.folder / "elsewhere")
    shutil.rmtree(daemon.state / "snapshots")
    shutil.rmtree(start)
    file = daemon.state / name
    whole = file.read_bytes()
    # LMDB's two headers are kept, and lead to pages that make no sense.
    kept = 2 * PAGE if name.endswith(".mdb") else 20
    for filler in (b"\0", b"\xff", random.Random(1).randbytes(PAGE)):
        file.write_bytes(whole[:kept] + (filler * len(whole))[: len(whole) - kept])
        command = clickd.command_line(*Daemon(clickd, (), "state").serve_words())
        done = subprocess.run(
            command, env=clickd.environment, capture_output=True, text=True, timeout=60
        )
        assert done.returncode == 1 and name in done.stderr, (filler, done.stderr)
        assert "--from SNAPSHOT" in done.stderr
    again = serve(clickd, "--from", snapshot, state="new")
    assert again.scores(make_rows(9)).tolist() == scores
