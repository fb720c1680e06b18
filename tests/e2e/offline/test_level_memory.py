"""Memory does not grow with the rows."""

import pytest
from runs import TRAIN, sets

CONFIG = "features: [{name: user, type: id}]\nmodel: {dim: 1, hidden: []}\ntrain: {batch_size: 999}"
SHUFFLED_AND_SAVED = sets(shuffle="true", shuffle_rows=20_000, checkpoint_every=100)


@pytest.mark.parametrize(
    "words",
    [
        [*TRAIN, "--out=new", "--valid=copy.csv", "--scores=scores", *SHUFFLED_AND_SAVED],
        ["eval", "model", "data.csv", "--group=user"],
    ],
    ids=["train", "eval"],
)
@pytest.mark.bulky
def test_twenty_times_the_rows_take_no_more_memory(clickd, tmp_path, words):
    rows = "".join(f"{n % 3 // 2},{n * n % 1009}\n" for n in range(140_000))
    (tmp_path / "config.yaml").write_text(CONFIG)
    clickd.run("train", "-c", "config.yaml", "-", "--out=model", input="label,user\n" + rows)
    peaks = []
    for times in (1, 20):
        for name in ("data.csv", "copy.csv"):
            (tmp_path / name).write_text("label,user\n" + rows * times)
        peaks.append(clickd.peak_mib(*words))
    assert peaks[1] - peaks[0] < 8  # four bytes a row would be more
