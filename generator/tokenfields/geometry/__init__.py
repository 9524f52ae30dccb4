"""The mathematics of token fields on the 2-sphere. NumPy only: these files also run in the page."""
