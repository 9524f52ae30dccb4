"""Tiny random models of transformers' architectures. They are not part of the package."""
