"""Saving a changed copy of a model: its weights, its settings and its card."""
