"""From a model's files to its head and its tokens."""
