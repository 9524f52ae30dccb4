"""A transformers model in memory: reading its tensors, calling it, and holding a head to its output.

torch, transformers and PEFT are optional, so their objects are untyped here, and none is imported early.
"""
