"""A record of the journal that no longer holds what was written."""

import json

from support.impressions import LONG_WINDOW, close_windows, show
from support.traffic import BATCH, make_rows, offline_digest

ROWS = make_rows(5 * BATCH)
PARTS = [ROWS[at : at + BATCH] for at in range(0, len(ROWS), BATCH)]


def marked(rows):
    return [row | {"note": "to be damaged"} for row in rows]


def test_everyone_passes_over_damaged_examples_and_impressions(serve, clickd, checkpoint):
    daemon = serve(clickd, "--from", checkpoint, LONG_WINDOW)
    daemon.command("pause")
    daemon.command("save", "start")
    for number, part in enumerate((PARTS[0], marked(PARTS[1]), PARTS[2])):
        daemon.send(part, batch_id=b"part %d" % number)
    show(daemon, marked(PARTS[3]))
    show(daemon, PARTS[4], first_id=BATCH)
    close_windows(daemon)
    daemon.stop()
    file = daemon.state / "journal.mdb"
    file.write_bytes(file.read_bytes().replace(b"to be damaged", b"to be Damaged"))
    sound = PARTS[0] + PARTS[2] + PARTS[4]

    exported = clickd.run("export", "--state=state")
    users = [json.loads(line)["features"]["user"] for line in exported.stdout.splitlines()]
    assert users == [row["user"] for row in sound]
    assert exported.stderr.count("journal.mdb is damaged, in record") == 2

    daemon.start()
    daemon.command("resume")
    status = daemon.wait_for(backlog=0, examples_skipped=2 * BATCH, journal_damage=2)
    assert "journal.mdb is damaged, in record 3" in status["problems"][0]
    assert "journal.mdb is damaged, in record 1" in daemon.log
    assert daemon.metric("clickd_journal_damage_total") == 2
    expected = offline_digest(daemon, "start", sound)
    assert daemon.digest() == expected
    assert daemon.command("replay", "--from=start", "--out=replayed")["digest"] == expected
    assert daemon.command("load", "start", "--catch-up")["gate"]["examples"] == len(sound)

    daemon.restart(*daemon.words, "--set=feedback.journal_age=1ms")
    daemon.wait_for(journal_bytes=0, problems=[])
    assert daemon.send(PARTS[1], batch_id=b"part 1").duplicates == 0
