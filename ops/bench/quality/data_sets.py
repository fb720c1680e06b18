"""The data sets, and their rows as the peers read them."""

import csv
import gzip
import math
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .measures import Floats

Row = dict[str, str]

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
KUAIRAND_LEARNED = 180_000
STOPS, ROWS_BETWEEN_STOPS, ROWS_SCORED_AT_A_STOP = 8, 20_000, 60_000


@dataclass(frozen=True)
class DataSet:
    name: str  # that of its config in ops/examples
    title: str
    pieces: tuple[Path, ...]  # learned in turn; after each, a trainer stops and scores `test`
    test: Path | None  # without one, each row of the only piece is scored before it is learned
    label: str
    ids: tuple[str, ...]
    numbers: tuple[str, ...] = ()
    id_list: str | None = None  # a column of several ids

    @property
    def config(self) -> Path:
        return EXAMPLES / f"{self.name}.yaml"

    def read(self, path: Path) -> list[Row]:
        with path.open(newline="") as file:
            if path.suffix == ".tsv":
                columns = [self.label, *self.numbers, *self.ids]
                return list(csv.DictReader(file, columns, delimiter="\t"))
            return list(csv.DictReader(file))

    def scored_labels(self) -> Floats:
        return np.array([float(row[self.label]) for row in self.read(self.test or self.pieces[0])])

    def listed_ids(self, row: Row) -> list[str]:
        return row[self.id_list].split("|") if self.id_list else []


class DataSets(NamedTuple):
    criteo: DataSet
    avazu: DataSet
    amazon: DataSet
    kuairand: list[DataSet]  # a common label and a rare one
    stops: list[DataSet]  # KuaiRand's rare labels, in many pieces


def numbered(prefix: str, first: int, last: int) -> tuple[str, ...]:
    return tuple(f"{prefix}{number}" for number in range(first, last + 1))


CRITEO_IDS, CRITEO_NUMBERS = numbered("C", 1, 26), numbered("I", 1, 13)
AVAZU_IDS = (
    *("C1", "banner_pos", "site_id", "site_domain", "site_category"),
    *("app_id", "app_domain", "app_category"),
    *("device_id", "device_ip", "device_model", "device_type", "device_conn_type"),
    *numbered("C", 14, 21),
)
KUAIRAND_IDS = (
    *("tab", "hour", "user_id", "user_active_degree"),
    *("onehot_feat0", "onehot_feat1", "onehot_feat3"),
    *("video_id", "author_id", "upload_type", "music_type"),
)
KUAIRAND_NUMBERS = ("follow_user_num", "fans_user_num", "register_days", "duration_ms")


def cut_kuairand(stream: Path) -> tuple[list[DataSet], list[DataSet]]:
    """Writes the pieces beside the stream. Returns the `kuairand` and `stops` of DataSets."""
    header, *rows = stream.read_text().splitlines(keepends=True)
    ends = range(0, (STOPS + 1) * ROWS_BETWEEN_STOPS, ROWS_BETWEEN_STOPS)
    if len(rows) < (least := ends[-1] + ROWS_SCORED_AT_A_STOP):
        raise SystemExit(f"bench: KuaiRand has {len(rows):,} rows, and needs {least:,}")

    def piece(first: int, end: int) -> Path:
        path = stream.with_stem(f"{stream.stem}-{first}-{end}")
        path.write_text("".join([header, *rows[first:end]]))
        return path

    learned, rest = (piece(0, KUAIRAND_LEARNED),), piece(KUAIRAND_LEARNED, len(rows))
    whole = DataSet("kuairand", "", learned, rest, "", KUAIRAND_IDS, KUAIRAND_NUMBERS, "tag")
    last = piece(len(rows) - ROWS_SCORED_AT_A_STOP, len(rows))
    cut = replace(whole, pieces=tuple(piece(*span) for span in pairwise(ends)), test=last)
    return (
        [replace(whole, title=f"KuaiRand `{y}`", label=y) for y in ("is_click", "is_like")],
        [replace(cut, title=f"`{y}` at each stop", label=y) for y in ("is_like", "is_comment")],
    )


def unpack_data_sets(folder: Path, scratch: Path) -> DataSets:
    """The files are unpacked into `scratch`, so that no trainer's time includes gzip's."""

    def file(name: str) -> Path:
        packed, plain = folder / f"{name}.gz", scratch / name.replace("/", "-")
        if not packed.is_file():
            raise SystemExit(f"bench: there is no {packed} (docs/quality.md has the layout)")
        plain.write_bytes(gzip.decompress(packed.read_bytes()))
        return plain

    criteo = (file("criteo/train.tsv"),), file("criteo/test.tsv")
    amazon = 2 * (file("amazon-beauty/train.csv"),), file("amazon-beauty/test.csv")
    return DataSets(
        DataSet("criteo", "Criteo", *criteo, "label", CRITEO_IDS, CRITEO_NUMBERS),
        DataSet("avazu", "Avazu", (file("avazu/stream.csv"),), None, "click", AVAZU_IDS),
        DataSet("amazon", "Amazon", *amazon, "label", ("item", "category")),
        *cut_kuairand(file("kuairand/stream.csv")),
    )


def signed_log(cell: str) -> float:
    number = float(cell or 0)
    return math.copysign(math.log1p(abs(number)), number)


def bucket(cell: str) -> str:
    """A number as an id: its logarithm, rounded to halves."""
    return cell and str(round(2 * signed_log(cell)))
