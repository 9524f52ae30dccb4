"""Comparing two models, or one at two precisions, and fixing a gauge that makes rounding worse."""
