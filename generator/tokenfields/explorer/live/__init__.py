"""A live model in the page: loading it, and what the settings make of it."""
