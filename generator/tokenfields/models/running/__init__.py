"""Running a model with transformers: placing it, loading it, hooking it, and letting it write.

torch, transformers and PEFT are optional, so their objects are untyped here, and none is imported early.
"""
