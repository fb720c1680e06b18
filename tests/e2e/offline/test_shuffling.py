"""train.shuffle, and what any run makes of few rows."""

import gzip

import numpy as np
import pytest
from made_up import HEADER, MASK, click_lines, clicks, mix, train
from runs import TRAIN, sets, write_files

SHUFFLE = sets(shuffle="true")


def at(seed, position):
    return mix(seed + (position + 1) * 0x9E3779B97F4A7C15 & MASK)


def order(rows, seed, epoch):
    key = at(int.from_bytes(b"shuffle\0") + seed, epoch)
    return sorted(range(rows), key=lambda position: at(key, position))


@pytest.mark.parametrize(("seed", "in_memory"), [(1, 2), (1, 1000), (7, 50)])
def test_each_epoch_learns_every_row_once_in_an_order_of_its_own(clickd, tmp_path, seed, in_memory):
    lines = write_files(tmp_path, rows=320)
    flags = [*SHUFFLE, *sets(seed=seed, epochs=2, shuffle_rows=in_memory), "--scores=mixed"]
    shuffled = clickd.json(*TRAIN, "--out=shuffled", *flags)
    first, second = (order(320, seed, epoch) for epoch in (0, 1))
    data = HEADER + "".join(lines[i] for i in first + second)
    assert shuffled["digest"] == train(clickd, data, *sets(seed=seed), "--scores=plain")["digest"]
    mixed, plain = (np.loadtxt(tmp_path / name) for name in ("mixed", "plain"))
    assert np.array_equal(mixed[first], plain[:320])


def test_the_same_rows_shuffle_alike_in_any_files_and_among_bad_rows(clickd, tmp_path):
    lines = write_files(tmp_path, rows=200)
    expected = clickd.json(*TRAIN, "--out=model", *SHUFFLE)
    (tmp_path / "a.gz").write_bytes(gzip.compress((HEADER + "".join(lines[:77])).encode()))
    rest = (HEADER + "maybe,u,1,1,\n" + "".join(lines[77:])).replace(",", "\t")
    words = ["train", "-c", "config.yaml", "a.gz", "-", "--out=parts", "--skip-bad-rows", *SHUFFLE]
    assert clickd.json(*words, input=rest) == expected | {"rows_skipped": 1}


def test_data_sorted_by_label_and_far_larger_than_the_buffer_comes_out_mixed(clickd):
    lines = click_lines(4000)
    data = HEADER + "".join(sorted(lines))
    train(clickd, data, *SHUFFLE, *sets(shuffle_rows=64))
    assert clickd.json("eval", "model", "-", input=data)["calibration"] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("shuffle", ["true", "false"])
@pytest.mark.parametrize("rows", [1, 257])
def test_every_row_gets_a_score_and_the_last_partial_batch_is_learned(
    clickd, tmp_path, rows, shuffle
):
    data = HEADER + "".join(f"{n % 2},{n},,,\n" for n in range(rows))
    report = train(clickd, data, *sets(batch_size=256, shuffle=shuffle), "--scores=scores")
    assert len((tmp_path / "scores").read_text().split()) == rows
    assert (report["examples"], report["rows"], report["step"]) == (rows, rows, -(-rows // 256))


@pytest.mark.parametrize("shuffle", ["true", "false"])
def test_a_row_without_a_label_is_skipped_and_keeps_its_line(clickd, tmp_path, shuffle):
    data = HEADER + "1,a,,,\n,b,,,\n0,c,,,\n,d,,,\n"
    report = train(clickd, data, *sets(shuffle=shuffle), "--skip-bad-rows", "--scores=scores")
    assert (report["examples"], report["rows"], report["rows_skipped"]) == (2, 2, 2)
    assert np.isnan(np.loadtxt(tmp_path / "scores")).tolist() == [False, True, False, True]


def test_a_shuffled_run_repeats_on_any_threads(clickd_on_each_device):
    flags = [*SHUFFLE, *sets(shuffle_rows=30), "--set=model.dropout=0.3"]
    one, four = (
        train(clickd_on_each_device, clicks(100), *flags, f"--set=runtime.threads={n}")
        for n in (1, 4)
    )
    assert one == four
