"""Dense layers. Their parameters and buffers are named as a checkpoint's tensors are."""

import torch
from torch import Tensor, nn
from torch.nn import functional

EPSILON, FEWEST_NORMALIZED_ROWS, RUNNING_MEMORY = 1e-5, 8, 32

# How wide weights start. Rows' vectors are small, so the layers at both ends start wide.
INNER_GAIN, OUTER_GAIN, NARROW_GAIN = 6**0.5, 5.0, 1.0
NO_COLUMNS = slice(0)


class Affine(nn.Module):
    """nn.Linear with clickd's starting values, and with no warning where it has no inputs.

    The inputs at `numbers` may be far larger than a vector's values, so their weights start narrow.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        bias: float | None = 0.0,
        gain: float = INNER_GAIN,
        numbers: slice = NO_COLUMNS,
    ) -> None:
        super().__init__()
        reach = torch.full([inputs], gain)
        reach[numbers] = NARROW_GAIN
        reach /= max(inputs, 1) ** 0.5
        self.weight = nn.Parameter(torch.empty(outputs, inputs).uniform_(-1, 1) * reach)
        self.bias = None if bias is None else nn.Parameter(torch.full([outputs], bias))

    def extra_repr(self) -> str:
        return f"inputs={self.weight.shape[1]}, outputs={self.weight.shape[0]}"

    def forward(self, x: Tensor) -> Tensor:
        return functional.linear(x, self.weight, self.bias)


class Normalization(nn.Module):
    """In training, each group of rows goes by its own statistics."""

    def __init__(self, units: int, affine: bool) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(units)) if affine else None
        self.bias = nn.Parameter(torch.zeros(units)) if affine else None
        self.register_buffer("running_mean", torch.zeros(units))
        self.register_buffer("running_var", torch.ones(units))
        self.register_buffer("running_groups", torch.zeros(units))
        self.running_mean: Tensor
        self.running_var: Tensor
        self.running_groups: Tensor

    def forward(self, z: Tensor, groups: list[int] | None) -> Tensor:
        z = z.to(self.running_mean.dtype)  # under autocast, it has 16 bits
        y = (z - self.running_mean) * (self.running_var + EPSILON).rsqrt()
        if self.training and groups:
            parts = zip(torch.split(z, groups), torch.split(y, groups), strict=True)
            y = torch.cat(
                [self._alone(a) if len(a) >= FEWEST_NORMALIZED_ROWS else b for a, b in parts]
            )
        if self.weight is None or self.bias is None:
            return y
        return y * self.weight + self.bias

    def _alone(self, group: Tensor) -> Tensor:
        """A unit that is the same in all rows passes no gradient, and moves no statistic."""
        variance, mean = torch.var_mean(group, 0, correction=0)
        varies = variance > 0
        with torch.no_grad():
            self.running_groups.add_(varies).clamp_(max=RUNNING_MEMORY)
            share = varies / self.running_groups.clamp(min=1)
            self.running_mean.lerp_(mean, share)
            self.running_var.lerp_(variance * len(group) / (len(group) - 1), share)
        return (group - mean) * (variance + EPSILON).rsqrt() * varies


class Hidden(Affine):
    def __init__(
        self,
        inputs: int,
        units: int,
        activation: str,
        batch_norm: bool,
        gain: float,
        numbers: slice,
    ) -> None:
        super().__init__(inputs, units, None if batch_norm else 0.0, gain, numbers)
        self.norm = Normalization(units, affine=True) if batch_norm else None
        self.dice = Normalization(units, affine=False) if activation == "dice" else None
        self.slope = None if activation == "relu" else nn.Parameter(torch.full([units], 0.25))

    def forward(self, x: Tensor, groups: list[int] | None = None) -> Tensor:
        z = super().forward(x)
        if self.norm is not None:
            z = self.norm(z, groups)
        if self.slope is None:
            return z.relu()
        gate = (z > 0).to(z.dtype) if self.dice is None else self.dice(z, groups).sigmoid()
        return z * (gate + (1 - gate) * self.slope)


class Perceptron(nn.Module):
    """The layers "0", "1" and so on. The first of `widths` is the input's."""

    def __init__(
        self,
        widths: list[int],
        activation: str,
        batch_norm: bool = False,
        dropout: float = 0.0,
        numbers: slice = NO_COLUMNS,
    ) -> None:
        super().__init__()
        self._depth, self._dropout = len(widths) - 1, dropout
        inner_gain = NARROW_GAIN if dropout else INNER_GAIN
        for i in range(self._depth):
            start = (OUTER_GAIN, numbers) if i == 0 else (inner_gain, NO_COLUMNS)
            self.add_module(
                str(i), Hidden(widths[i], widths[i + 1], activation, batch_norm, *start)
            )

    def forward(self, x: Tensor, groups: list[int] | None = None) -> Tensor:
        for i in range(self._depth):
            x = self.get_submodule(str(i))(x, groups)
            x = functional.dropout(x, self._dropout, self.training)
        return x


class Scorer(Perceptron):
    """A perceptron that ends in a column of numbers."""

    def __init__(
        self,
        widths: list[int],
        activation: str,
        batch_norm: bool = False,
        dropout: float = 0.0,
        numbers: slice = NO_COLUMNS,
        *,
        bias: float | None = None,
        gain: float = INNER_GAIN,
    ) -> None:
        super().__init__(widths, activation, batch_norm, dropout, numbers)
        self.out = Affine(widths[-1], 1, bias, gain, NO_COLUMNS if self._depth else numbers)

    def forward(self, x: Tensor, groups: list[int] | None = None) -> Tensor:
        return self.out.forward(super().forward(x, groups))


class CrossFactor(Affine):
    """W c + b, where W may have a low rank."""

    def __init__(self, width: int, rank: int | None, numbers: slice) -> None:
        super().__init__(rank or width, width, numbers=NO_COLUMNS if rank else numbers)
        self.down = Affine(width, rank, bias=None, numbers=numbers) if rank else None

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x if self.down is None else self.down(x))
