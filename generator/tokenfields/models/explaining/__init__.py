"""Explaining a text: what a model chose at each position, and how close that was."""
