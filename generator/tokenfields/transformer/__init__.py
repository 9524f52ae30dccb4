"""A real language model in NumPy, which the page runs on the reader's own words."""
