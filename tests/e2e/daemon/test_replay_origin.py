"""`clickd replay` from a checkpoint that the daemon has never served."""

import shutil

from support.traffic import BATCH, make_rows, moment, train


def test_it_warns_and_keeps_to_the_checkpoints_cut_off(daemon, checkpoint, other_checkpoint):
    def replay(start):
        return daemon.clickd.run("replay", "--state=state", "--from", start, "--out=replayed")

    rows = make_rows(2 * BATCH)
    nightly = shutil.copytree(other_checkpoint, daemon.clickd.folder / "nightly")
    daemon.learn(rows[:BATCH])
    (nightly / "since").write_text(moment())
    daemon.learn(rows[BATCH:])
    assert replay(checkpoint).stderr == ""
    done = replay(nightly)
    assert "the journal shows no load of that checkpoint" in done.stderr
    assert train(daemon.clickd, rows[BATCH:], "--from", nightly)["digest"] in done.stdout
