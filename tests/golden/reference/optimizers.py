"""PyTorch's optimizers under clickd's keys, FTRL from its paper, and the rate's schedule."""

import math
from typing import Any

import torch
from torch import Tensor, optim

from . import Settings


class FTRL(optim.Optimizer):
    """Algorithm 1 of McMahan et al., 2013, with z starting where it yields the given weights."""

    def __init__(self, weights: list[Tensor], lr: float, beta: float, l1: float, l2: float) -> None:
        super().__init__(weights, {"lr": lr})
        self.alpha, self.beta, self.l1, self.l2 = lr, beta, l1, l2
        for w in weights:
            z = -w.data * (beta / lr + l2) - w.data.sign() * l1
            self.state[w] = {"z": z, "n": torch.zeros_like(z)}

    def step(self) -> None:
        """The paper has no schedule; without one, the share is 1."""
        share = self.param_groups[0]["lr"] / self.alpha
        for w, state in self.state.items():
            g, z, n = w.grad, state["z"], state["n"]
            sigma = ((n + g**2).sqrt() - n.sqrt()) / self.alpha
            z += share * g - sigma * w.data
            n += g**2
            solved = -(z - z.sign() * self.l1) / ((self.beta + n.sqrt()) / self.alpha + self.l2)
            w.data.copy_(torch.where(z.abs() <= self.l1, 0, solved))


def torch_optimizer(keys: Settings, weights: list[Tensor]) -> Any:
    lr, l2 = keys["lr"], keys["l2"]
    match keys["type"]:
        case "sgd":
            return optim.SGD(weights, lr, weight_decay=l2)
        case "adagrad":
            start, eps = keys["initial_accumulator"], keys["epsilon"]
            return optim.Adagrad(
                weights, lr, weight_decay=l2, initial_accumulator_value=start, eps=eps
            )
        case "rmsprop":
            return optim.RMSprop(weights, lr, keys["alpha"], keys["epsilon"], weight_decay=l2)
        case "adam":
            betas = keys["beta1"], keys["beta2"]
            return optim.Adam(weights, lr, betas, keys["epsilon"], weight_decay=l2)
    return FTRL(weights, lr, keys["beta"], keys["l1"], l2)


def partial_adam_step(keys: Settings, w: Tensor, state: Settings, lr: float, share: float) -> None:
    g, (beta1, beta2) = w.grad + share * keys["l2"] * w.data, (keys["beta1"], keys["beta2"])
    mean = state["exp_avg"].lerp_(g / share, 1 - beta1**share)
    square = state["exp_avg_sq"].lerp_(g**2 / share, 1 - beta2**share)
    time = state["step"].add_(share)
    root = (square / (1 - beta2**time)).sqrt()
    w.data -= share * lr * mean / (1 - beta1**time) / (root + keys["epsilon"])


def partial_rmsprop_step(
    keys: Settings, w: Tensor, state: Settings, lr: float, share: float
) -> None:
    g = w.grad + share * keys["l2"] * w.data
    square = state["square_avg"].lerp_(g**2 / share, 1 - keys["alpha"] ** share)
    w.data -= lr * g / (square.sqrt() + keys["epsilon"])


# For the other optimizers, a partial batch's smaller gradient and l2 make the smaller step.
PARTIAL_STEPS = {"adam": partial_adam_step, "rmsprop": partial_rmsprop_step}
ZERO_STATES = {"adam": ["exp_avg", "exp_avg_sq"], "rmsprop": ["square_avg"]}


class Optimizer:
    """Steps named weights. Its clock counts full batches, so it may stand at a fraction."""

    def __init__(self, keys: Settings, weights: dict[str, Tensor]) -> None:
        self.keys, self.weights = keys, weights
        self.inner = torch_optimizer(keys, list(weights.values()))
        for w in weights.values():
            for key in ZERO_STATES.get(keys["type"], []):
                self.inner.state[w][key] = torch.zeros_like(w)

    def state_of(self, weights: Tensor) -> dict[str, Tensor]:
        return {key: values for key, values in self.inner.state[weights].items() if key != "step"}

    def step(self, rate_factor: float, time: float, share: float = 1) -> None:
        """By `share` of a full batch, which ends at `time`."""
        lr = self.keys["lr"] * rate_factor
        for state in self.inner.state.values():
            state["step"] = torch.tensor(time - share)
        if share < 1 and self.keys["type"] in PARTIAL_STEPS:
            for w, state in self.inner.state.items():
                PARTIAL_STEPS[self.keys["type"]](self.keys, w, state, lr, share)
        else:
            self.inner.param_groups[0].update(lr=lr, weight_decay=self.keys["l2"] * share)
            self.inner.step()

    def step_rows(self, rate_factor: float, time: float, idle_rows: dict[Tensor, Tensor]) -> None:
        """Steps whole tables as for a full batch, and then puts idle rows back."""
        before = {
            w: (w.data[idle], {key: values[idle] for key, values in self.state_of(w).items()})
            for w, idle in idle_rows.items()
        }
        self.step(rate_factor, time)
        for w, (rows, state) in before.items():
            w.data[idle_rows[w]] = rows
            for key, values in self.state_of(w).items():
                values[idle_rows[w]] = state[key]

    def saved_state(self) -> dict[str, Tensor]:
        saved: dict[str, Tensor] = {}
        for name, weights in self.weights.items():
            state = self.state_of(weights)
            if isinstance(self.inner, FTRL):
                state = {"linear": state["z"] * self.inner.alpha, "sum": state["n"]}
            saved |= {f"{name}.{key}": values for key, values in state.items()}
        return saved


def rate_factor(train: Settings, time: float) -> float:
    warmup: int = train.get("warmup_steps", 0)
    if time < warmup:
        return time / warmup
    if "decay" not in train:
        return 1
    u, end = min((time - warmup) / train["decay_steps"], 1), train["decay_to"]
    factors: dict[str, float] = {
        "linear": 1 - (1 - end) * u,
        "cosine": end + (1 - end) * (1 + math.cos(math.pi * u)) / 2,
        "exponential": end**u,
    }
    return factors[train["decay"]]
