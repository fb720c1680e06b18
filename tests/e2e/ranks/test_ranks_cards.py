"""How the ranks of one host share its cards."""

import re

import pytest

from support.program import EMULATOR, Clickd
from support.ranks import Ranks
from support.traffic import make_rows, write_csv

pytestmark = pytest.mark.skipif(not EMULATOR.exists(), reason="needs the CUDA emulator")


def on_two_cards(folder, device, count):
    ranks = Ranks(Clickd(folder, device), count)
    ranks.environment |= {"CLICKD_CUDA_PLUGIN": str(EMULATOR), "CLICKD_EMULATOR_CARDS": "2"}
    return ranks


def test_ranks_take_the_cards_in_turn_and_those_on_one_card_share_it(tmp_path, checkpoint):
    ranks, data = on_two_cards(tmp_path, "cuda", 3), write_csv(tmp_path / "a.csv", make_rows(20))
    ranks.environment["CLICKD_EMULATOR_MEMORY"] = str(256 << 20)
    log = ranks.run("eval", checkpoint, data, "--set=runtime.cache_size=auto").stderr
    assert sorted(re.findall(r"device: cuda \(.*, card (\d)\)", log)) == ["0", "0", "1"]
    first, second, alone = sorted(map(int, re.findall(r"cache: (\d+) MiB", log)))
    assert 0 < first == second == alone // 2


def test_auto_leaves_the_cards_alone_unless_every_rank_has_one(tmp_path, config):
    ranks, data = on_two_cards(tmp_path, "auto", 2), write_csv(tmp_path / "a.csv", make_rows(32))
    words = ["train", "-c", config, data, "--out", "model", "--resume"]
    ranks.run(*words, "--set=runtime.device=cuda")
    program = Clickd.command_line(ranks, *words, "--set=train.epochs=2")
    without_card = ["env", "CLICKD_EMULATOR_FAULT=no_device", *program]
    line = [*ranks.launcher(), "-n", "1", *program, ":", "-n", "1", *without_card]
    ranks.command_line = lambda *_: line
    log = ranks.run().stderr
    assert "another rank computes on the CPU" in log and "device: cuda" not in log


def test_ranks_that_each_see_another_card_do_not_share_one(tmp_path, checkpoint):
    ranks, data = on_two_cards(tmp_path, "cuda", 2), write_csv(tmp_path / "a.csv", make_rows(20))
    ranks.environment |= {"CLICKD_EMULATOR_MEMORY": str(256 << 20), "CLICKD_EMULATOR_CARDS": "1"}
    program = Clickd.command_line(ranks, "eval", checkpoint, data, "--set=runtime.cache_size=auto")

    def cache_with(*cards):
        first, second = (["-n", "1", "env", f"CUDA_VISIBLE_DEVICES={n}", *program] for n in cards)
        ranks.command_line = lambda *_: [*ranks.launcher(), *first, ":", *second]
        return int(re.search(r"cache: (\d+) MiB", ranks.run().stderr)[1])

    assert 0 < cache_with(0, 0) == cache_with(0, 1) // 2
