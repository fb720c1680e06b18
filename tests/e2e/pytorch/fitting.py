"""Training a model of clickd.torch."""

import torch
from torch.nn.functional import binary_cross_entropy_with_logits


def loss_of(model, batch):
    return binary_cross_entropy_with_logits(model(batch), batch.labels, batch.weights)


def fit(model, rows, steps=10, rate=0.01):
    inputs = model.encode(rows)
    model.grow(inputs)
    optimizer, losses = torch.optim.Adam(model.parameters(), rate), []
    for _ in range(steps):
        optimizer.zero_grad()
        losses.append(loss_of(model, inputs))
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < losses[0]
    return losses
