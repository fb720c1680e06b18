"""The CPU time of default training, as a ratio to that of an earlier clickd program."""

import resource
import tempfile
from pathlib import Path

from .data_sets import DataSet
from .measures import markdown_table
from .program import built_program, run

TURNS = 5


def cpu_seconds(program: Path, config_text: str, data: DataSet) -> float:
    """Of a whole command. No other child process may end meanwhile."""
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "config.yaml")
        config.write_text(config_text)
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        run(program, "train", "-c", config, *data.pieces, "--out", Path(folder, "model"))
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def table_row(earlier: Path, data: DataSet) -> list[str]:
    """Noise only adds time, so each contender has its least."""
    example = data.config.read_text()
    with_logs = example.replace("type: number", "type: number, transform: log")
    contenders = [(earlier, with_logs), (built_program(), with_logs)]
    if data.numbers:
        contenders.append((built_program(), example))
    turns = [[cpu_seconds(*each, data) for each in contenders] for _ in range(TURNS)]
    before, *now = (min(own) for own in zip(*turns, strict=True))
    ratios = [f"{seconds / before:.2f}" for seconds in now]
    return [data.title, f"{before:.2f} s", *ratios, *[""] * (not data.numbers)]


def table(earlier: Path, data_sets: list[DataSet]) -> str:
    header = ["CPU time", "Earlier program", "Ratio, same features", "Ratio, `transform: auto`"]
    return markdown_table(header, [table_row(earlier, data) for data in data_sets])
