"""A whole model: its tables, its wide term and its architecture."""

from torch import Tensor, nn

from . import Row, Settings
from .architectures import ARCHITECTURES, Inputs, Shape
from .features import Feature, Features
from .layers import Style
from .numbers import Numbers
from .tables import Lists, Table


def style_of(settings: Settings) -> Style:
    model = settings["model"]
    return Style(
        precision=settings["train"].get("precision", "fp32"),
        activation=model.get("activation", "relu"),
        norm_group=model.get("norm_group", 64),
        batch_norm=model.get("batch_norm", False),
        dropout=model.get("dropout", 0),
    )


class Model:
    def __init__(self, settings: Settings, rows: list[Row]) -> None:
        self.features, model = Features(settings), settings["model"]
        is_linear = model["type"] == "wide_deep" and not model["hidden"]
        self.with_vectors = [] if is_linear else self.features.deep_ids
        names = dict.fromkeys(feature.table for feature in self.features.with_ids)
        self.tables = {name: self.make_table(name, model["dim"], rows) for name in names}
        dims = {feature: self.tables[feature.table].dim for feature in self.with_vectors}
        shape = Shape(dims, len(self.features.deep_numbers))
        self.network = ARCHITECTURES[model["type"]](shape, model, style_of(settings))
        self.network.wide = nn.Linear(len(self.features.wide_numbers), 1)
        self.network.numbers = Numbers(self.features.deep_numbers + self.features.numbers("wide"))

    def make_table(self, name: str, usual_dim: int, rows: list[Row]) -> Table:
        users = [feature for feature in self.features.with_ids if feature.table == name]
        dim = next((feature.keys["dim"] for feature in users if "dim" in feature.keys), usual_dim)
        return Table(users, dim if set(users) & set(self.with_vectors) else 0, rows)

    def dense_weights(self) -> dict[str, Tensor]:
        return {f"dense/{name}": values for name, values in self.network.named_parameters()}

    def statistics(self) -> dict[str, Tensor]:
        return {f"dense/{name}": values for name, values in self.network.named_buffers()}

    def table_files(self) -> dict[str, Table]:
        return {f"table-{number:04}": table for number, table in enumerate(self.tables.values())}

    def row_weights(self) -> dict[str, Tensor]:
        return {
            f"{file}/{name}": values
            for file, table in self.table_files().items()
            for name, values in table.named_parameters()
        }

    def weights(self) -> dict[str, Tensor]:
        return self.dense_weights() | self.row_weights()

    def look_up(self, part: str, feature: Feature, rows: list[Row]) -> Lists:
        table = self.tables[feature.table]
        return table.look_up(table.get_parameter(part), feature, rows)

    def logits(self, rows: list[Row], dropout_seed: int = 0) -> Tensor:
        wide = self.network.wide(self.network.numbers(self.features.wide_numbers, rows))
        wide = wide + sum(self.look_up("wide", f, rows).pooled() for f in self.features.wide_ids)
        lists = {feature: self.look_up("vector", feature, rows) for feature in self.with_vectors}
        inputs = Inputs(lists, self.network.numbers(self.features.deep_numbers, rows), dropout_seed)
        return (wide + self.network(inputs)).squeeze(1)

    def scores(self, rows: list[Row]) -> Tensor:
        self.network.eval()
        return self.logits(rows).sigmoid().detach()
