"""Pruning a real model into a checkpoint that transformers loads, or into a draft vocabulary."""
