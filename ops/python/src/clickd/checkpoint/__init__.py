"""Reads and writes clickd's checkpoints as NumPy arrays."""

from clickd.checkpoint._checkpoint import Checkpoint
from clickd.checkpoint._manifest import CheckpointError

__all__ = ["Checkpoint", "CheckpointError"]
