"""The one reader of users' vocabulary files. Core NumPy only: these files also run in the page."""

from tokenfields.tables.limits import MAX_PAGE_BYTES, MAX_TOKENS
from tokenfields.tables.reader import read_file, read_table
from tokenfields.tables.table import Table, from_arrays

__all__ = ["MAX_PAGE_BYTES", "MAX_TOKENS", "Table", "from_arrays", "read_file", "read_table"]
