"""NumPy imports the replaced modules only to attach docstrings, which the page does without."""
