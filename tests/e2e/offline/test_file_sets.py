"""Folders and lists of data files."""

import gzip

import writers
from format_rows import ROWS, TYPES, digest, digest_of
from writers import as_csv, as_parquet, as_tfrecord


def test_a_folder_is_its_data_files_in_natural_order(clickd):
    files = {
        "day=9/part-2.json": writers.as_json_lines(ROWS[:10]),
        "day=9/part-3.json": b"",
        "day=9/part-4.csv.gz": gzip.compress(b""),
        "day=9/part-10.csv": as_csv(ROWS[10:50]),
        "day=10/part-0": as_tfrecord(ROWS[50:90]),
        "license_plates.csv": as_csv(ROWS[90:]),
    }
    litter = ["_SUCCESS", ".part-0.crc", "part-0.crc", "README.txt", "_temporary/0", ".git/HEAD"]
    for name, content in (files | dict.fromkeys(litter, b"\0")).items():
        (clickd.folder / "logs" / name).parent.mkdir(parents=True, exist_ok=True)
        (clickd.folder / "logs" / name).write_bytes(content)
    assert digest(clickd, "logs/") == digest_of(clickd, as_csv(ROWS))
    words = ["train", "--from=model", "logs", "--out=next", "--scores=logs/day=10/part-0"]
    assert "would overwrite the data" in clickd.error(*words, status=2)
    (clickd.folder / "none").mkdir()
    assert "none: it has no data files" in clickd.error("eval", "model", "none")
    (clickd.folder / "logs/day=9/up").symlink_to("..")
    assert "Too many levels of symbolic links" in clickd.error("eval", "model", "logs")


def test_a_table_that_keeps_deleted_rows_is_refused(clickd):
    (clickd.folder / "table/_delta_log").mkdir(parents=True)
    (clickd.folder / "table/part-0").write_bytes(as_csv(ROWS))
    assert "table: a Delta or Hudi table" in clickd.error("init", "table")
    (clickd.folder / "table/day=3").mkdir()
    (clickd.folder / "table/day=3/part-0").write_bytes(as_csv(ROWS))
    assert "table: a Delta or Hudi table" in clickd.error("init", "table/day=3")


def test_a_file_list_names_files_from_its_folder_from_here_or_from_where_they_were(clickd):
    expected, folder = digest_of(clickd, as_csv(ROWS)), clickd.folder / "set"
    folder.mkdir()
    (folder / "c.parquet").write_bytes(as_parquet(ROWS[:40], TYPES))
    (folder / "b.csv").write_bytes(as_csv(ROWS[40:70]))
    (folder / "a.csv").write_bytes(as_csv(ROWS[70:]))
    paths = "c.parquet\r\n./set/b.csv\r\n/gone/a.csv\r\n"
    (folder / "_file_list.txt").write_text(f"3\r\n{paths}")
    (folder / "train.list").write_text(f"4\n{paths}")
    assert digest(clickd, "set/_file_list.txt") == digest(clickd, "set") == expected
    assert "says 4 files, but lists 3" in clickd.error("eval", "model", "set/train.list")
    (folder / "a.csv").unlink()
    assert "set/_file_list.txt:4: /gone/a.csv: No such file" in clickd.error("eval", "model", "set")


def test_two_files_that_have_moved_do_not_become_one(clickd):
    digest_of(clickd, as_csv(ROWS))
    (clickd.folder / "_file_list.txt").write_text("2\n/gone/day1/data\n/gone/day2/data\n")
    message = clickd.error("eval", "model", "_file_list.txt")
    assert "_file_list.txt:3: /gone/day2/data is not there, and ./data is already" in message


def test_a_nul_byte_in_a_file_list_does_not_cut_a_path_short(clickd):
    (clickd.folder / "a.csv").write_bytes(as_csv(ROWS))
    (clickd.folder / "_file_list.txt").write_bytes(b"1\na.csv\0.old\n")
    assert "_file_list.txt:2: the path has a NUL byte" in clickd.error("init", "_file_list.txt")
