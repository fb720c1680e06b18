"""What the five architectures share: tables, the wide part, and the way to and from clickd."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from clickd.checkpoint import Checkpoint
from clickd.checkpoint._layout import Feature, Layout
from clickd.checkpoint._optimizers import Array, Tensors
from clickd.checkpoint._settings import Settings
from clickd.checkpoint._shapes import LEAD, STATISTICS, has_perceptron
from clickd.torch._encoding import encode, encode_for_scoring
from clickd.torch._inputs import IdLists, Inputs
from clickd.torch._layers import NARROW_GAIN, OUTER_GAIN, Affine, Scorer
from clickd.torch._number_scales import NumberScales
from clickd.torch._table import Table, as_array

SCORED_AT_ONCE = 4096


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    """Afterwards each of its modules has the mode that it had."""
    modes = [(module, module.training) for module in model.modules()]
    model.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        for module, mode in modes:
            module.training = mode


def pool(feature: Feature, lists: IdLists, values: Tensor) -> Tensor:
    """From a row for each id to a row for each example."""
    owners, totals = lists.owners(), lists.lengths
    if lists.weights is not None:
        weights = lists.weights.to(values.dtype)
        values = values * weights[:, None]
        totals = weights.new_zeros(len(totals)).index_add(0, owners, weights.abs())
    sums = values.new_zeros(len(totals), values.shape[1]).index_add(0, owners, values)
    return sums / torch.where(totals > 0, totals, 1)[:, None] if feature.pooling == "mean" else sums


def _is_part_of(part: Tensors, whole: Tensors) -> bool:
    return all(np.array_equal(values, whole[name]) for name, values in part.items())


def _as_trained(dense: Tensors) -> Tensors:
    """A copy with the trained weights, which the optimizer's state is of, for their averages."""
    return {
        name: values + dense[name + LEAD] if name + LEAD in dense else values.copy()
        for name, values in dense.items()
        if not name.endswith(LEAD)
    }


class Model(nn.Module):
    """Made by `from_config` or `from_checkpoint`. Calling it on `Inputs` gives their logits."""

    def __init__(self, layout: Layout, sparse: bool) -> None:
        super().__init__()
        self._layout = layout
        self._origin: Checkpoint | None = None
        self._learned_until: datetime | None = None
        seed = layout.train.get("seed", 1)
        # A module's name may hold no dot, and a table's may; so they go by number.
        self.tables = nn.ModuleList(Table(t, seed, sparse) for t in layout.tables.values())
        self.numbers = NumberScales(layout.standardized) if layout.standardized else None
        self.wide = Affine(len(layout.wide_numbers), 1)
        nn.init.zeros_(self.wide.weight)
        self.deep: Scorer | None = None
        if layout.width:
            self._add_deep_part()

    @property
    def settings(self) -> Settings:
        """A copy of the config's sections that travel with the model."""
        return copy.deepcopy(self._layout.settings)

    def table(self, name: str) -> Table:
        """A table has its feature's name, unless the config gives it another."""
        table = self.tables[self._layout.tables[name].number]
        assert isinstance(table, Table)
        return table

    def encode(self, columns: Any, *, negative_sample_rate: float | None = None) -> Inputs:
        """Takes a dict of columns, a list of dicts, a DataFrame, an Arrow table, or an export: its
        path or its events.

        `negative_sample_rate` is the share of their unclicked rows that these rows have kept. It
        must be given if the settings have one, and never applies to an export. As in clickd, rows
        without a column of labels have each feature's `serve_as`.
        """
        return encode(self._layout, columns, negative_sample_rate)

    def grow(self, inputs: Inputs) -> int:
        """Gives a row to each new id that occurs `train.admit_after` times. Returns how many.

        It also takes the numbers into the scales that standardise them. The tables' parameters
        change their shapes, so make the optimizer afterwards.
        """
        if self.numbers is not None:
            self.numbers.take_in(inputs._numbers)
        added = 0
        for name in self._layout.tables:
            seen = [inputs._lists[f.name].ids for f in self._layout.fields if f.table == name]
            added += self.table(name)._grow(
                torch.cat(seen), self._layout.train.get("admit_after", 1)
            )
        return added

    def forward(self, inputs: Inputs) -> Tensor:
        if inputs.until and self.training and torch.is_grad_enabled():
            self._check_place(inputs._places or {})
            self._note_export(inputs._earliest, inputs.until)
        inputs = inputs.to(self.wide.weight.device)
        numbers, layout = inputs._numbers.to(self.wide.weight.dtype), self._layout
        if self.numbers is not None:
            numbers = self.numbers(numbers)
        logits = self.wide.forward(numbers[:, len(layout.numbers) - len(layout.wide_numbers) :])
        for f in layout.fields:
            if f.use != "deep":
                lists = inputs._lists[f.name]
                logits = logits + pool(f, lists, self.table(f.table)(lists.ids, wide=True))
        if layout.width:
            vectors = self._vectors(inputs)
            ordered = [vectors[f.name] for f in layout.vectors]
            logits = logits + self._deep_terms(ordered, numbers[:, : len(layout.deep_numbers)])
        return logits[:, 0]

    def predict(self, columns: Any) -> Array:
        """The click probabilities that `clickd predict` gives for these columns."""
        inputs = encode_for_scoring(self._layout, columns)
        scores = np.empty(len(inputs), np.float32)
        with evaluating(self):
            for start in range(0, len(inputs), SCORED_AT_ONCE):
                rows = slice(start, start + SCORED_AT_ONCE)
                scores[rows] = as_array(self(inputs[rows]).sigmoid())
        return scores

    def to_checkpoint(self) -> Checkpoint:
        """A copy of the weights, with all else that the checkpoint it came from held.

        Once anything has changed, the leads are left out: clickd trains on from these weights.
        If the model has trained on an export, `write` records where that ends as `since`.
        """
        return replace(self._as_checkpoint(), _learned_until=self._learned_until)

    def _check_place(self, places: Mapping[str, int]) -> None:
        """A daemon's save has a place in its journal, and no time."""
        saved = (self._origin.manifest or {}).get("position") if self._origin else None
        if saved and places.get(saved["journal"], saved["examples"]) < saved["examples"]:
            raise ValueError(
                "this export begins before the place where the daemon saved the checkpoint; export "
                "again with --since and that checkpoint"
            )

    def _note_export(self, earliest: datetime | None, until: datetime) -> None:
        since = self._origin._since() if self._origin else None
        if since and earliest and earliest < since:
            raise ValueError(
                f"this export has examples of {earliest}, and the checkpoint has already learned "
                f"all up to {since}; export again with --since and that checkpoint, or only to "
                "score these rows, use torch.no_grad()"
            )
        self._learned_until = max(until, self._learned_until or until)

    def _as_checkpoint(self) -> Checkpoint:
        layout, origin = self._layout, self._origin
        weights = {name: as_array(tensor) for name, tensor in self._dense_tensors().items()}
        old_tables = origin.tables if origin else {}
        tables = {
            name: self.table(name)._tensors(old_tables.get(name), layout.row_optimizer)
            for name in layout.tables
        }
        if not origin:
            return Checkpoint(self.settings, self._with_state(weights, {}), tables)
        if _is_part_of(weights, origin.dense) and all(
            _is_part_of(tables[name], old_tables[name]) for name in tables
        ):
            dense = {name: values.copy() for name, values in origin.dense.items()}
        else:
            dense = self._with_state(weights, _as_trained(origin.dense))
        return replace(origin, settings=self.settings, dense=dense, tables=tables)

    def _with_state(self, weights: Tensors, dense: Tensors) -> Tensors:
        """Puts them into `dense`, where those that are new get fresh state."""
        for name, values in weights.items():
            if name.endswith(STATISTICS):
                dense[name] = values
            elif name in dense:
                self._layout.optimizer.set_weights(dense, name, values)
            else:
                dense |= self._layout.optimizer.starting(name, values)
        return dense

    def _take(self, checkpoint: Checkpoint) -> None:
        self._origin, self._learned_until = checkpoint, checkpoint._learned_until
        for name, tensor in self._dense_tensors().items():
            tensor.copy_(torch.from_numpy(np.array(checkpoint.dense[name])))
        for name, tensors in checkpoint.tables.items():
            self.table(name)._take(tensors)

    def _dense_tensors(self) -> dict[str, Tensor]:
        """By their names in a checkpoint."""
        return {n: t for n, t in self.state_dict().items() if not n.startswith("tables.")}

    def _groups(self, lengths: Tensor) -> list[int]:
        """The sizes of the groups that are normalised, from each example's number of rows."""
        if not self.training:
            return []
        return [int(part.sum()) for part in torch.split(lengths, self._layout.model["norm_group"])]

    def _number_columns(self) -> slice:
        """Of the deep part's input."""
        return slice(self._layout.width - len(self._layout.deep_numbers), None)

    def _add_perceptron(self, inputs: int, numbers: slice) -> None:
        model = self._layout.model
        if has_perceptron(self._layout):
            layers = (model["activation"], model["batch_norm"], model["dropout"])
            # Normalised units are large from the first step on.
            gain = NARROW_GAIN if model["batch_norm"] or model["dropout"] else OUTER_GAIN
            self.deep = Scorer([inputs, *model["hidden"]], *layers, numbers, gain=gain)

    def _perceptron(self, x: Tensor) -> Tensor:
        if self.deep is None:
            return x.new_zeros(len(x), 1)
        return self.deep(x, self._groups(torch.ones(len(x), dtype=torch.int64)))

    # An architecture overrides some of these three.

    def _add_deep_part(self) -> None:
        self._add_perceptron(self._layout.width, self._number_columns())

    def _vectors(self, inputs: Inputs) -> dict[str, Tensor]:
        """The pooled vectors of the deep part's features."""
        plain = [(f, inputs._lists[f.name]) for f in self._layout.vectors if not f.attention]
        return {f.name: pool(f, lists, self.table(f.table)(lists.ids)) for f, lists in plain}

    def _deep_terms(self, vectors: list[Tensor], numbers: Tensor) -> Tensor:
        """What the architecture adds to the logits, as a column."""
        return self._perceptron(torch.cat([*vectors, numbers], 1))
