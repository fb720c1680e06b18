"""Training a model of clickd.torch."""

import torch
from torch.nn.functional import binary_cross_entropy_with_logits


def loss_of(model, batch):
    return binary_cross_entropy_with_logits(model(batch), batch.labels, batch.weights)


def encode_as_configured(model, rows):
    sampled = model.settings["data"].get("negative_sample_rate")
    return model.encode(rows, negative_sample_rate=sampled)


def tensors_of(checkpoint):
    files = {f"table-{n:04}": table for n, table in enumerate(checkpoint.tables.values())}
    files["dense"] = checkpoint.dense
    return {f"{stem}/{name}": v for stem, file in files.items() for name, v in file.items()}


def gradients_of(model):
    """By their names in a checkpoint, which the weights get once they are the gradients."""
    with torch.no_grad():
        for weights in model.parameters():
            weights.copy_(0 if weights.grad is None else weights.grad)
    return tensors_of(model.to_checkpoint())


def fit(model, rows, steps=10, rate=0.01):
    inputs = encode_as_configured(model, rows)
    model.grow(inputs)
    optimizer, losses = torch.optim.Adam(model.parameters(), rate), []
    for _ in range(steps):
        optimizer.zero_grad()
        losses.append(loss_of(model, inputs))
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < losses[0]
    return losses
