"""Recheck a saved analysis from the model's weights.

The proofs are checked by `reachability/verifier.py`. Every figure that follows from them or from the weights
is then worked out again. Those that come from sampled states are held against each other, and against the
folder's checksums.
"""

import csv
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from tokenfields.errors import Message, TokenfieldsError
from tokenfields.formats.analysis import (
    ARRAYS_FILE,
    MANIFEST_FILE,
    StoredAnalysis,
    exact_places,
    read_analysis,
)
from tokenfields.formats.manifest import VERDICTS, Verdict
from tokenfields.formats.report import TOKENS_FILE
from tokenfields.geometry.arrays import Ints
from tokenfields.head.head import Head
from tokenfields.models.analysis import charts
from tokenfields.models.analysis.result import proved_columns
from tokenfields.models.model import Model
from tokenfields.models.opening import open_model, open_table, open_tensors
from tokenfields.models.reachability.proofs import Proofs, read_proofs
from tokenfields.models.reachability.search import Reachability, is_finished
from tokenfields.models.reachability.verifier import failed_proofs, float32_rounding
from tokenfields.models.running.placement import Placement
from tokenfields.models.sources.origin import Origin
from tokenfields.output.names import KEPT_FILES, ORIGIN_FILE, PROOFS_FILE, STATES_FILE
from tokenfields.output.ownership import csv_rows, is_unchanged, read_checksums
from tokenfields.tables import read_file
from tokenfields.text import excerpt, spreadsheet_safe

#: Where a figure is stated, what it is there, and what it should be.
_Claim = tuple[str, object, object]
_DAMAGE = (OSError, ValueError, LookupError, TypeError, AttributeError, ArithmeticError, EOFError, csv.Error)


def verify_analysis(folder: str | Path, source: object = None) -> dict[Verdict, int]:
    """Check the folder's proofs and figures, and count the tokens that have each verdict.

    `source` is the model, as `open_model` takes it, if it is no longer where it was analyzed.
    Raises `TokenfieldsError`, naming the tokens or the figure, if anything is false or damaged.
    """
    try:
        return _verify(Path(folder), source)
    except TokenfieldsError:
        raise
    except _DAMAGE as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else excerpt(error, 200)
        raise TokenfieldsError(f"{folder} does not hold a whole analysis with its proofs: {cause}") from None


def _verify(folder: Path, source: object) -> dict[Verdict, int]:
    stored = read_analysis((folder / MANIFEST_FILE).read_bytes(), (folder / ARRAYS_FILE).read_bytes())
    saved, checksums = read_proofs(folder / PROOFS_FILE), read_checksums(folder)
    header, *rows = csv_rows((folder / TOKENS_FILE).read_bytes())
    table = dict(zip(header, zip(*rows, strict=True), strict=True))
    origin = Origin.from_bytes((folder / ORIGIN_FILE).read_bytes())
    head = _read_again(origin, source)
    for count in (len(rows), len(saved["method"])):
        if count != head.rows:
            raise TokenfieldsError(f"The analysis has {count:,} tokens and the model {head.rows:,}.")

    if failed := failed_proofs(head, saved, table["verdict"]):
        shown = ", ".join(map(str, failed[:10])) + ", ..." * (len(failed) > 10)
        raise TokenfieldsError(f"{len(failed):,} verdicts do not hold for this model: tokens {shown}.")
    proofs = Proofs(head, saved["first"])
    proofs.take(saved)
    reachability = Reachability(proofs, is_finished(proofs), float32_rounding(head))
    for claim in (*_proved(head, reachability, stored, table), *_sampled(folder, stored, table)):
        _check(*claim)
    for name, expected in checksums.files.items() if checksums else ():
        # The states are only a cache, which may be deleted, and the model's place may be corrected.
        if name not in (STATES_FILE, ORIGIN_FILE) and not is_unchanged(folder / Path(name).name, expected):
            raise TokenfieldsError(f"{folder / name} is missing, or has changed since it was written.")
    return {verdict: reachability.verdicts.count(verdict) for verdict in VERDICTS}


def _proved(
    head: Head, reachability: Reachability, stored: StoredAnalysis, table: Mapping[str, Sequence[str]]
) -> Iterator[_Claim]:
    """Yield what follows from the weights and the proofs."""
    labels = [spreadsheet_safe(label) for label in stored.labels]
    yield f"{TOKENS_FILE}: label", table["label"], labels
    for name, values in {"id": range(head.rows), **proved_columns(head, reachability)}.items():
        yield f"{TOKENS_FILE}: {name}", [_parsed(cell) for cell in table[name]], list(values)
    facts = {
        "norm": head.norm,
        "rows": head.rows,
        "dimension": head.dimension,
        "has_bias": bool(head.bias.any()),
        "padding_rows": table["kind"].count("padding"),
    }
    verdicts = charts.verdict_counts(reachability, stored.labels)
    expected = {"model": facts, "beta": head.beta, "softcap": head.softcap, "verdicts": verdicts}
    yield f"{MANIFEST_FILE}:", stored.summary, expected


def _sampled(folder: Path, stored: StoredAnalysis, table: Mapping[str, Sequence[str]]) -> Iterator[_Claim]:
    """Yield what came from sampled states, as far as the folder says it twice."""
    summary = stored.summary
    wins = np.rint(np.array(table["area"], np.float64) * summary["area_samples"]).astype(np.intp)
    yield f"{TOKENS_FILE}: area", [float(cell) for cell in table["area"]], (wins / wins.sum()).tolist()
    yield f"{MANIFEST_FILE}:", summary, {"area_samples": int(wins.sum())}
    yield f"{ARRAYS_FILE}: the ranking by area", *_sorted_by(stored.rankings["area"], wins)
    if summary["calibration"] or "count" in table:
        counts = np.array(table["count"], np.intp)
        expected = {
            "calibration": {"calibration_states": int(counts.sum())},
            "area_counts": charts.area_against_counts(wins, counts, stored.labels),
        }
        yield f"{MANIFEST_FILE}:", summary, expected
        yield f"{ARRAYS_FILE}: the ranking by counts", *_sorted_by(stored.rankings["counts"], counts)
    if summary["keep"] or "kept" in table:
        kept = [token for token, cell in enumerate(table["kept"]) if _parsed(cell) is True]
        yield f"{MANIFEST_FILE}:", summary, {"keep": {"count": len(kept)}}
        listed, array = (folder / name for name in KEPT_FILES)
        yield f"{listed.name}: id", json.loads(listed.read_bytes()), kept
        yield f"{array.name}: id", np.load(array).tolist(), kept


def _sorted_by(order: Ints, scores: Ints) -> tuple[list[int], list[int]]:
    """Return the summed scores before each exact place of an order, as they are and as they should be."""
    places = exact_places(len(order))
    return np.r_[0, scores[order].cumsum()][places].tolist(), np.r_[0, np.sort(scores).cumsum()][
        places
    ].tolist()


def _parsed(cell: str) -> object:
    """Parse a cell of the token table that is no label."""
    try:
        return float(cell)
    except ValueError:
        return {"": None, "true": True, "false": False}.get(cell.lower(), cell)


def _check(where: str, stated: object, expected: object, noise: float = 0.0) -> None:
    """Hold every expected value against the stated one. Numbers may differ by rounding."""
    if isinstance(expected, dict) and isinstance(stated, dict):
        for key, value in expected.items():
            _check(f"{where} {key}", stated.get(key, "missing"), value)
    elif isinstance(expected, list) and isinstance(stated, list | tuple):
        _check(f"{where}: the number of entries", len(stated), len(expected))
        if list(stated) != expected:
            noise = 1e-12 * max((abs(value) for value in expected if isinstance(value, float)), default=0)
            for index, (entry, value) in enumerate(zip(stated, expected, strict=True)):
                _check(f"{where}[{index}]", entry, value, noise)
    elif stated != expected and not (
        isinstance(stated, float)
        and isinstance(expected, float)
        and math.isclose(stated, expected, rel_tol=1e-9, abs_tol=noise)
    ):
        raise TokenfieldsError(
            f"{where} is {excerpt(repr(stated))}, and should be {excerpt(repr(expected))}."
        )


def _read_again(origin: Origin, moved: object) -> Head:
    source = origin.location if moved is None else moved
    if source is None:
        refusal = "The model of this analysis was in memory, or on another computer. Give it as {source}."
        raise TokenfieldsError(Message(refusal))
    if isinstance(source, Head | Model):
        return open_model(source).head
    # A lone matrix is read as it was analysed, when labels or states may have shown it to be upright.
    if isinstance(source, str | Path) and Path(source).suffix == ".safetensors" and Path(source).is_file():
        return open_tensors(Path(source), origin.by_hand, Placement()).head
    if not (origin.is_matrix and isinstance(source, str | Path)):
        revision = origin.revision if moved is None else None
        return open_model(source, revision=revision, **origin.by_hand.given()).head
    table = read_file(source, wide=True, upright=True)
    head = open_table(source, table, origin.by_hand, Placement()).head
    return head if origin.gain is None else replace(head, gain=np.array(origin.gain, np.float64))
