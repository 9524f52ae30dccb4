"""One class for each kind of thing that the page can show. `choosing.py` alone tells the kinds apart."""
