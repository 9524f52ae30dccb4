"""Keep a model's hidden states in the analysis folder, so that a second run need not compute them again."""

import hashlib
import io
import json
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from tokenfields.errors import published
from tokenfields.models.states.hidden import HiddenStates
from tokenfields.models.states.stream import StreamedStates
from tokenfields.output.staging import cache_entry, writing_to
from tokenfields.progress import step

_FORMAT = 3


def reuse_or_compute(
    path: Path | None, request: object, compute: Callable[[], StreamedStates]
) -> HiddenStates:
    """Load the states that were saved for this `request`, or compute and save them.

    `request` is plain data, and holds all that the states depend on. Too many to keep are not saved.
    """
    key = hashlib.sha256(json.dumps([_FORMAT, request]).encode()).hexdigest()
    if path is not None and (states := _load(path, key)) is not None:
        return states
    computed = compute()
    computed.key = "" if computed.unread else key
    if path is not None and computed.key:
        with writing_to(path.parent), cache_entry(path) as file:
            file.write_bytes(states_to_bytes(computed))
    return computed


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
        notes=json.dumps(list(map(published, states.notes))),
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
