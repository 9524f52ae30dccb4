"""Keep a model's hidden states in the analysis folder, so that a second run need not compute them again."""

import hashlib
import io
import json
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from tokenfields.folders import write_files
from tokenfields.models.states.hidden import HiddenStates
from tokenfields.progress import step

_FORMAT = 2


def reuse_or_compute(path: Path | None, request: object, compute: Callable[[], HiddenStates]) -> HiddenStates:
    """`request` is plain data, and holds everything that the states depend on.

    States that are too many to keep are not saved.
    """
    key = hashlib.sha256(json.dumps([_FORMAT, request]).encode()).hexdigest()
    if path is not None and (states := _load(path, key)) is not None:
        return states
    states = compute()
    if states.rest is not None:
        return states
    states = replace(states, key=key)
    if path is not None:
        write_files(path.parent, {path.name: states_to_bytes(states)})
    return states


def states_to_bytes(states: HiddenStates) -> bytes:
    file = io.BytesIO()
    np.savez(
        file,
        key=states.key,
        calibration=states.calibration,
        held_out=states.held_out,
        kind=states.kind,
        source=states.source,
        frequency=np.asarray(states.frequency),
        notes=json.dumps(list(map(str, states.notes))),
    )
    return file.getvalue()


def _load(path: Path, key: str) -> HiddenStates | None:
    try:
        with path.open("rb") as file, np.load(file) as saved:
            if saved["key"] != key:
                return None
            with step(f"Reusing the hidden states in {path.name}"):
                halves = saved["calibration"], saved["held_out"]
            return HiddenStates(
                *halves,
                str(saved["kind"]),
                str(saved["source"]),
                key=key,
                frequency=saved["frequency"],
                notes=json.loads(str(saved["notes"])),
            )
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
        return None
