"""Real models: load and fold a head, prove what is reachable, calibrate, prune and slice."""

from tokenfields.checkpoints.head import Head
from tokenfields.checkpoints.load import load_head

__all__ = ["Head", "load_head"]
