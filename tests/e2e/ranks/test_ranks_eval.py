"""`eval` gives the same figures on any number of ranks."""

import json

import pytest
from sklearn.metrics import roc_auc_score

from support.ranks import Ranks
from support.traffic import make_rows, offline_scores, write_csv

BY_ITEM = ("--group", "item", "--k", "1,5")


def write_files(clickd, rows, sizes):
    """Groups span the files, and one in ten rows is there twice, so that ties do too."""
    paths = []
    for number, size in enumerate(sizes):
        path = write_csv(clickd.folder / f"part-{number}.csv", rows[:size] or rows[:1])
        if size == 0:
            path.write_text(path.read_text().splitlines()[0] + "\n")
        paths.append(path)
        rows = rows[size:]
    return paths


@pytest.mark.parametrize(
    ("count", "sizes"),
    [(2, [5000, 3, 0, 497]), (4, [5000, 3, 0, 497]), (4, [5500]), (4, [2, 1])],
)
def test_uneven_and_empty_shares_change_no_figure(clickd, checkpoint, count, sizes):
    rows = (make_rows(5000) + make_rows(500))[: sum(sizes)]
    files = write_files(clickd, rows, sizes)
    alone = clickd.json("eval", checkpoint, *files, *BY_ITEM)
    shared = Ranks(clickd, count).json("eval", checkpoint, *files, *BY_ITEM)
    assert shared == {key: v and pytest.approx(v, rel=1e-12) for key, v in alone.items()}
    assert shared["examples"] == sum(sizes)
    if sum(sizes) > 100:
        labels, scores = [row["label"] for row in rows], offline_scores(clickd, checkpoint, rows)
        assert shared["auc"] == pytest.approx(roc_auc_score(labels, scores), rel=1e-12)
        assert shared["groups"] == 40 and 0 < shared["gauc"] < 1


def test_a_bad_row_of_one_rank_ends_the_job_or_is_counted(clickd, checkpoint):
    files = write_files(clickd, make_rows(3000), [2000, 1000])
    with open(files[1], "a") as file:
        file.write("maybe,1,u1,1,\n")
    ranks = Ranks(clickd, 2)
    message = ranks.error("eval", checkpoint, *files)
    assert "clickd: rank 1, on " in message and "part-1.csv:1002" in message
    done = ranks.run("eval", checkpoint, *files, "--skip-bad-rows", "--json")
    assert json.loads(done.stdout)["rows_skipped"] == 1
    assert done.stderr.count("part-1.csv:1002") == 1


def test_a_column_need_only_be_in_some_ranks_files(clickd, checkpoint):
    rows = make_rows(20)
    (clickd.folder / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    lacking = [{key: row[key] for key in row if key != "user"} for row in rows]
    (clickd.folder / "b.jsonl").write_text("\n".join(map(json.dumps, lacking)))
    ranks = Ranks(clickd, 2)
    assert ranks.json("eval", checkpoint, "a.jsonl", "b.jsonl")["examples"] == 40
    message = ranks.common_error("eval", checkpoint, "b.jsonl", "b.jsonl")
    assert message.count("no row has the column") == 1


def test_standard_input_goes_to_the_leader(clickd, checkpoint):
    first, second = write_files(clickd, make_rows(30), [10, 20])
    figures = Ranks(clickd, 2).json("eval", checkpoint, first, "-", input=second.read_text())
    assert figures["examples"] == 30
