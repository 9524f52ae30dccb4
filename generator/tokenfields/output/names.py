"""The names of the files that `analyze` writes."""

from tokenfields.formats.analysis import ARRAYS_FILE, MANIFEST_FILE
from tokenfields.formats.report import REPORT_FILE, TOKENS_FILE

CELLS_FILE = "cells.geojson"
ORIGIN_FILE = "source.json"
PROOFS_FILE = "proofs.npz"
STATES_FILE = "states.npz"
KEPT_FILES = ("kept_ids.json", "kept_ids.npy")

VOCABULARY_RUN = (REPORT_FILE, TOKENS_FILE, CELLS_FILE)
#: Every analysis of a real model writes these. It may add the states and the kept ids.
MODEL_RUN = (MANIFEST_FILE, TOKENS_FILE, ARRAYS_FILE, PROOFS_FILE, ORIGIN_FILE)
