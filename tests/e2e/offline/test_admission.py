"""Rows for ids that were seen often enough, against counts taken here."""

import shutil
from collections import Counter

import numpy as np
import pytest
from made_up import HEADER, MASK, click_lines, folder_content, load_and_save, mix, train
from runs import TRAIN, sets, write_files

from support.checkpoint import Checkpoint, read_manifest, text_hash, write_manifest, write_tensors
from support.program import ROOT

FIXTURE = ROOT / "tests" / "fixtures" / "checkpoint-3"
LINES = click_lines(640, users=300)
ADMISSION = sets(admit_after=3)
SIGHTINGS = "sightings.safetensors"


def count_ids(lines, value_rules=2):
    """By table and id. Under rules 2 the tag `f` is false, as PostgreSQL writes it."""
    booleans = {"f": 0} if value_rules == 2 else {}
    counts = Counter()
    for line in lines:
        _, user, _, ad, tags = line.strip().split(",")
        counts.update([("user", text_hash(user)), ("ad", int(ad))])
        counts.update(("tags", booleans.get(tag, text_hash(tag))) for tag in tags.split("|") if tag)
    return counts


def sighting(table, id_, count):
    return mix(id_ + (text_hash(table) + 1) * 0x9E3779B97F4A7C15 & MASK) >> 16 << 16 | count


def assert_admitted(folder, counts, after):
    model = Checkpoint.read(folder)
    held = {
        (name, id_): count
        for name in model.table_stems()
        for id_, count in zip(
            *(model.table(name)[t].tolist() for t in ("ids", "count")), strict=True
        )
    }
    waiting = [sighting(*key, count) for key, count in counts.items() if count < after]
    assert held == {key: count for key, count in counts.items() if count >= after}
    assert sorted(model.tensors["sightings/sightings"].tolist()) == sorted(waiting)
    manifest = read_manifest(folder)
    assert (manifest["rows"], manifest["ids_waiting"]) == (len(held), len(waiting))
    assert manifest["digest"] == model.digest()


@pytest.mark.parametrize("after", [2, 5])
def test_exactly_the_ids_seen_that_often_have_rows(clickd_on_each_device, tmp_path, after):
    train(clickd_on_each_device, HEADER + "".join(LINES), *sets(admit_after=after))
    assert_admitted(tmp_path / "model", count_ids(LINES), after)


def test_the_defaults_change_no_byte_and_expiry_no_weight_offline(clickd, tmp_path):
    data = HEADER + "".join(LINES)
    plain = train(clickd, data)
    train(clickd, data, *sets(admit_after=1, expire_after="never"), out="spelt_out")
    assert folder_content(tmp_path / "spelt_out") == folder_content(tmp_path / "model")
    assert train(clickd, data, *sets(expire_after="1s"))["digest"] == plain["digest"]


def test_a_checkpoint_in_between_changes_no_bit_though_counts_are_dropped(clickd, tmp_path):
    tight = [*ADMISSION, *sets(admit_memory="1KiB")]
    whole = train(clickd, HEADER + "".join(LINES), *tight, out="whole")
    assert whole["rows"] < sum(count >= 3 for count in count_ids(LINES).values())
    train(clickd, HEADER + "".join(LINES[:320]), *tight, *sets(micro_batches=4))
    other = ["--from=model", "--set=runtime.cache_size=8KiB", "--set=runtime.threads=3"]
    train(clickd, HEADER + "".join(LINES[320:]), *other)
    assert read_manifest(tmp_path / "model")["files"] == read_manifest(tmp_path / "whole")["files"]


def test_a_resumed_run_goes_on_counting(clickd, tmp_path):
    lines = write_files(tmp_path)
    whole = clickd.json(*TRAIN, *sets(admit_after=3, epochs=2), "--out=whole")
    clickd.run(*TRAIN, *ADMISSION, "--out=model")
    resumed = clickd.json(*TRAIN, *sets(admit_after=3, epochs=2), "--out=model", "--resume")
    assert resumed["digest"] == whole["digest"]
    assert_admitted(tmp_path / "model", count_ids(2 * lines), 3)


def test_counts_follow_their_table_when_a_feature_is_added_before_it(clickd, tmp_path):
    first = "features: [{name: user, type: id}]\nmodel: {dim: 4, hidden: [8]}"
    train(clickd, HEADER + "".join(LINES[:320]), *ADMISSION, config=first)
    grown = first.replace("[{", "[{name: ad, type: id}, {name: tags, type: ids}, {")
    train(clickd, HEADER + "".join(LINES[320:]), "--from=model", config=grown)
    users = Counter({key: n for key, n in count_ids(LINES[:320]).items() if key[0] == "user"})
    assert_admitted(tmp_path / "model", users + count_ids(LINES[320:]), 3)


def test_a_checkpoint_of_format_3_opens_and_goes_on_counting(clickd_on_each_device, tmp_path):
    clickd, rows = clickd_on_each_device, FIXTURE / "rows.csv"
    scores = clickd.predict(FIXTURE / "model", rows)
    assert scores == pytest.approx(np.loadtxt(FIXTURE / "scores.txt"), abs=1e-6)
    clickd.run("train", "--from", FIXTURE / "model", rows, "--out=model")
    counts = count_ids(2 * rows.read_text().splitlines()[1:], value_rules=1)
    assert_admitted(tmp_path / "model", counts, 3)


def test_with_both_turned_off_a_model_keeps_its_digest_and_no_counts(clickd, tmp_path):
    off = sets(admit_after=1, expire_after="never")
    load_and_save(clickd, FIXTURE / "model", "model", *off)
    manifest = read_manifest(tmp_path / "model")
    assert manifest["digest"] == read_manifest(FIXTURE / "model")["digest"]
    assert manifest["ids_waiting"] == manifest["expiry"]["now"] == 0
    assert SIGHTINGS not in manifest["files"]


def test_wrong_sightings_and_a_wrong_clock_are_refused(clickd, tmp_path):
    model = shutil.copytree(FIXTURE / "model", tmp_path / "model")
    good = read_manifest(model)
    write_manifest(model, good | {"expiry": good["expiry"] | {"since": 2**32 - 1}})
    assert "manifest.json: expiry: a value is out of range" in clickd.error("inspect", model)
    write_manifest(model, good | {"ids_waiting": 1})
    assert f"{SIGHTINGS}: it holds {good['ids_waiting']} ids" in clickd.error("inspect", model)
    zeros = write_tensors(
        model / SIGHTINGS, {"sightings": np.zeros(good["ids_waiting"], np.uint64)}
    )
    write_manifest(model, good)
    assert f"model/{SIGHTINGS}: it" in clickd.error("inspect", model)
    write_manifest(model, good | {"files": good["files"] | {SIGHTINGS: zeros}})
    assert f"{SIGHTINGS}: it holds a count of 0" in clickd.error("inspect", model)
