"""One training step's whole state."""

import os
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import numpy as np

import clickd
from clickd.checkpoint._digest import digest_of
from clickd.checkpoint._draft import draft_of, write_file
from clickd.checkpoint._layout import Layout
from clickd.checkpoint._manifest import (
    FORMAT,
    MANIFEST,
    CheckpointError,
    blamed_on,
    manifest_text,
    parse_manifest,
)
from clickd.checkpoint._optimizers import Array, Tensors
from clickd.checkpoint._settings import Settings, stored_settings
from clickd.checkpoint._shapes import (
    LEAD,
    Shapes,
    blocks,
    check_tensors,
    dense_shapes,
    table_shapes,
)
from clickd.checkpoint._tensor_file import map_file, read_tensors, tensor_file_pieces

DENSE, SIGHTINGS, SINCE = "dense.safetensors", "sightings.safetensors", "since"
NO_EXPIRY = {"id": "0" * 16, **dict.fromkeys(["now", "since", "latest", "behind", "table"], 0)}


def _table_file(number: int) -> str:
    return f"table-{number:04}.safetensors"


def _time_text(time: datetime | str) -> str:
    if isinstance(time, str):
        return time.strip()
    if time.utcoffset() is None:
        raise ValueError(f"since: {time} has no time zone")
    return time.astimezone(UTC).isoformat(timespec="milliseconds")


def _companions_in(folder: Path) -> Tensors:
    """The files that the manifest does not list, by their paths."""
    paths = [folder / SINCE, folder / "first-epoch.f32", *folder.glob("best/*")]
    return {str(path.relative_to(folder)): map_file(path) for path in paths if path.is_file()}


@dataclass(eq=False, repr=False)
class Checkpoint:
    """The arrays have the names, types and shapes of docs/checkpoints.md, and may be changed.

    `tables` goes by the table's name. `manifest` is the one that was read, if any. A key that
    `settings` leaves out has its default, as in a config.
    """

    settings: Settings
    dense: Tensors
    tables: dict[str, Tensors]
    step: int = 0
    sightings: Array = field(default_factory=lambda: np.zeros(0, np.uint64))
    manifest: dict[str, Any] = field(default_factory=dict)
    _companions: Tensors = field(default_factory=dict)
    _learned_until: datetime | None = None  # the end of an export that PyTorch has trained it on

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        """Verifies a checkpoint and maps its files. Changing an array does not change them."""
        folder = Path(path).resolve()  # a link may be pointed elsewhere meanwhile
        if not folder.is_dir():
            raise CheckpointError(f"{path}: there is no such checkpoint folder")
        with blamed_on(folder / MANIFEST):
            manifest = parse_manifest((folder / MANIFEST).read_bytes())
            layout = Layout(stored_settings(manifest["settings"]))

            def load(name: str) -> Tensors:
                listed = manifest["files"][name]
                with blamed_on(folder / name):
                    return read_tensors(folder / name, listed)

            tables = {name: load(_table_file(t.number)) for name, t in layout.tables.items()}
            found = cls(layout.settings, load(DENSE), tables, manifest["step"], manifest=manifest)
            if manifest.get("ids_waiting"):
                found.sightings = load(SIGHTINGS)["sightings"]
            facts = {"digest": found._verified_digest(layout, folder), "rows": found.rows}
            for key, value in (facts | {"ids_waiting": len(found.sightings)}).items():
                if manifest.get(key, 0) != value:
                    raise ValueError(f"its `{key}` is not that of the files, {value}")
        found._companions = _companions_in(folder)
        return found

    def __repr__(self) -> str:
        return f"<Checkpoint at step {self.step}: {len(self.tables)} tables, {self.rows} rows>"

    @property
    def rows(self) -> int:
        return sum(len(table["ids"]) for table in self.tables.values())

    def digest(self) -> str:
        """Verifies the arrays as they are now, and returns their digest."""
        return self._verified_digest(self._layout(), Path())

    def write(
        self,
        path: str | os.PathLike[str],
        *,
        since: datetime | str | None = None,
        keep_position: bool = False,
    ) -> str:
        """Replaces any checkpoint at the path, atomically and durably. Returns the digest.

        Changed weights lose their place in a daemon's journal, unless `clickd.torch` trained them
        on an export. So that a load catches up, `since` gives the time at which the data that they
        learned ends; or `keep_position` says that they have learned nothing of the journal since
        they were read.
        """
        if since is not None and keep_position:
            raise ValueError("give either since or keep_position")
        if since is None and not keep_position:
            since = self._learned_until
        layout = self._layout()
        digest = self._verified_digest(layout, Path(path))
        progress, companions = self._progress(layout, digest, since, keep_position)
        with draft_of(path) as draft:
            files = {
                name: write_file(draft / name, tensor_file_pieces(tensors))
                for name, tensors, _ in self._files(layout)
            }
            for name, content in companions.items():
                write_file(draft / name, (block.tobytes() for block in blocks(content)))
            members = {
                "format": FORMAT,
                "written_by": f"clickd for Python {clickd.__version__}",
                "step": int(self.step),
                "rows": self.rows,
                "digest": digest,
                **progress,
                "settings": layout.settings,
                "files": files,
            }
            write_file(draft / MANIFEST, [manifest_text(members)])
        return digest

    def _since(self) -> datetime | None:
        """The time in the `since` file that was read, if that is a time with a zone."""
        with suppress(KeyError, ValueError):
            time = datetime.fromisoformat(self._companions[SINCE].tobytes().decode().strip())
            return time if time.tzinfo else None
        return None

    def _settings_with_rules(self) -> Settings:
        """Settings that were replaced keep the rules that the rows were learned under."""
        if "settings" not in self.manifest:
            return self.settings
        stored = stored_settings(self.manifest["settings"])["data"]
        data = self.settings.get("data") or {}
        return self.settings | {"data": {"value_rules": stored["value_rules"]} | data}

    def _layout(self) -> Layout:
        with blamed_on("the settings"):
            layout = Layout(self._settings_with_rules())
            if layout.tables.keys() != self.tables.keys():
                raise ValueError(f"they have the tables {[*layout.tables]}, not {[*self.tables]}")
        return layout

    def _files(self, layout: Layout) -> Iterator[tuple[str, Tensors, Shapes]]:
        yield DENSE, self.dense, dense_shapes(layout)
        if len(self.sightings) and layout.admits:
            yield SIGHTINGS, {"sightings": self.sightings}, {"sightings": (len(self.sightings),)}
        for name, table in layout.tables.items():
            tensors = self.tables[name]
            shapes = table_shapes(layout, name, len(tensors.get("ids", ())))
            yield _table_file(table.number), tensors, shapes

    def _verified_digest(self, layout: Layout, folder: Path) -> str:
        for name, tensors, shapes in self._files(layout):
            with blamed_on(folder / name):
                check_tensors(tensors, shapes)
        return digest_of(layout, self.step, self.dense, self.tables)

    def _pace_of_changed_weights(self) -> dict[str, Any]:
        """What the pace says of the examples still holds, but not what it says of the weights."""
        pace: dict[str, Any] = dict(self.manifest["pace"])
        pace |= {"began_untrained": False, "recent_miss": 0.0, "miss_variance": 0.0}
        # The correction is a part of the intercept's lead, and `unfilled` a part of the steps.
        if not np.any(self.dense.get(f"wide.bias{LEAD}", 0)):
            pace["correction"] = 0.0
        if self.step != self.manifest["step"]:
            pace["unfilled"] = 0
        return pace

    def _progress(
        self, layout: Layout, digest: str, since: datetime | str | None, keep_position: bool
    ) -> tuple[dict[str, Any], Tensors]:
        """The manifest's members and the companions that are still true of these weights."""
        read, is_same = self.manifest, digest == self.manifest.get("digest")
        progress = {
            "ids_waiting": len(self.sightings) if layout.admits else 0,
            "loss_scale": read.get("loss_scale"),
            "position": None,
            "expiry": NO_EXPIRY,
        }
        companions = dict(self._companions) if is_same else {}
        if "pace" in read:
            progress["pace"] = read["pace"] if is_same else self._pace_of_changed_weights()
        if is_same and "run" in read:
            progress["run"] = read["run"]
        # By the old clock, a row that was trained elsewhere would look idle.
        if is_same and "expiry" in read and layout.expires:
            progress["expiry"] = read["expiry"]

        if since is not None:
            companions[SINCE] = np.frombuffer(f"{_time_text(since)}\n".encode(), np.uint8)
        elif is_same or keep_position:
            progress["position"] = read.get("position")
            companions |= {name: v for name, v in self._companions.items() if name == SINCE}
        elif read.get("position") or SINCE in self._companions:
            warnings.warn(
                "the weights have changed and lose their place in the journal, so no load or "
                "export can go on from where their data ends; give `since` or `keep_position`",
                stacklevel=3,
            )
        return progress, companions
