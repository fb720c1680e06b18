"""Ranks that each read their own partitions of counted rows."""

from support.ranks import Ranks

CONFIG = """\
data: {count: shown}
features: [{name: ad, type: id}, {name: country, type: id}]
"""


def test_ranks_learn_and_measure_every_example_once(clickd):
    for country, shown in [("de", 900), ("fr", 40), ("it", 7)]:
        folder = clickd.folder / f"set/country={country}"
        folder.mkdir(parents=True)
        (folder / "part").write_text(f"ad,label,shown\na,5,{shown}\nb,0,0\nc,30,100\nd,9,2\n")
    (clickd.folder / "config.yaml").write_text(CONFIG)
    ranks, data = Ranks(clickd, 2), ["set", "--skip-bad-rows"]
    report = ranks.json("train", "-c", "config.yaml", *data, "--out=model")
    assert (report["examples"], report["rows_skipped"]) == (1247, 3)
    assert ranks.json("eval", "model", *data) == clickd.json("eval", "model", *data)
