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
    bands,
    rank,
    read_analysis,
)
from tokenfields.formats.manifest import VERDICTS, Verdict
from tokenfields.formats.report import TOKENS_FILE
from tokenfields.head.head import Head
from tokenfields.models.analysis import charts
from tokenfields.models.analysis.result import proved_columns
from tokenfields.models.reachability.proofs import Proofs, read_proofs
from tokenfields.models.reachability.search import Reachability, is_finished
from tokenfields.models.reachability.verifier import failed_proofs, float32_rounding
from tokenfields.models.sources.load import matrix_checkpoint, open_checkpoint
from tokenfields.models.sources.origin import Origin
from tokenfields.results.checksums import csv_rows, is_unchanged, recorded
from tokenfields.results.names import ANY_RUN, KEPT_FILES, ORIGIN_FILE, PROOFS_FILE, STATES_FILE
from tokenfields.tables import read_file
from tokenfields.text import excerpt, spreadsheet_safe

#: Where a figure is stated, what it is there, and what it should be.
_Claim = tuple[str, object, object]
_DAMAGE = (OSError, ValueError, LookupError, TypeError, AttributeError, ArithmeticError, EOFError, csv.Error)


def verify_analysis(folder: str | Path, source: str | Path | Head | None = None) -> dict[Verdict, int]:
    """Check the folder's proofs and figures, and count the tokens that have each verdict.

    `source` is the model, if it is no longer where it was analyzed.
    Raises `TokenfieldsError`, naming the tokens or the figure, if anything is false or damaged.
    """
    try:
        return _verify(Path(folder), source)
    except TokenfieldsError:
        raise
    except _DAMAGE as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else excerpt(error, 200)
        raise TokenfieldsError(f"{folder} does not hold a whole analysis with its proofs: {cause}") from None


def _verify(folder: Path, source: str | Path | Head | None) -> dict[Verdict, int]:
    stored = read_analysis((folder / MANIFEST_FILE).read_bytes(), (folder / ARRAYS_FILE).read_bytes())
    saved, checksums = read_proofs(folder / PROOFS_FILE), recorded(folder)
    header, *rows = csv_rows((folder / TOKENS_FILE).read_bytes())
    table = dict(zip(header, zip(*rows, strict=True), strict=True))
    origin = Origin.from_bytes((folder / ORIGIN_FILE).read_bytes())
    head = source if isinstance(source, Head) else _read_again(origin, source)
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
    for name in ANY_RUN:  # the states are only a cache, and may be deleted
        if name in checksums and name != STATES_FILE and not is_unchanged(folder / name, checksums[name]):
            raise TokenfieldsError(f"{folder / name} is missing, or has changed since it was written.")
    return {verdict: reachability.verdicts.count(verdict) for verdict in VERDICTS}


def _proved(
    head: Head, reachability: Reachability, stored: StoredAnalysis, table: Mapping[str, Sequence[str]]
) -> Iterator[_Claim]:
    """What follows from the weights and the proofs."""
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
    """What came from sampled states, as far as the folder says it twice."""
    summary = stored.summary
    wins = np.rint(np.array(table["area"], np.float64) * summary["area_samples"]).astype(np.intp)
    yield f"{TOKENS_FILE}: area", [float(cell) for cell in table["area"]], (wins / wins.sum()).tolist()
    yield f"{MANIFEST_FILE}:", summary, {"area_samples": int(wins.sum())}
    yield f"{ARRAYS_FILE}: the ranking by area", stored.rankings["area"].tolist(), rank(bands(wins)).tolist()
    if summary["calibration"] or "count" in table:
        counts = np.array(table["count"], np.intp)
        expected = {
            "calibration": {"calibration_states": int(counts.sum())},
            "area_counts": charts.area_against_counts(wins, counts, stored.labels),
        }
        yield f"{MANIFEST_FILE}:", summary, expected
        ranking = rank(bands(counts)).tolist()
        yield f"{ARRAYS_FILE}: the ranking by counts", stored.rankings["counts"].tolist(), ranking
    if summary["keep"] or "kept" in table:
        kept = [token for token, cell in enumerate(table["kept"]) if _parsed(cell) is True]
        yield f"{MANIFEST_FILE}:", summary, {"keep": {"count": len(kept)}}
        listed, array = (folder / name for name in KEPT_FILES)
        yield f"{listed.name}: id", json.loads(listed.read_bytes()), kept
        yield f"{array.name}: id", np.load(array).tolist(), kept


def _parsed(cell: str) -> object:
    """A cell of the token table that is no label."""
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


def _read_again(origin: Origin, moved: str | Path | None) -> Head:
    location = moved or origin.location
    if location is None:
        raise TokenfieldsError(Message("This analysis is of a head in memory. Give that head as {source}."))
    if not origin.is_matrix:
        return open_checkpoint(location, None if moved else origin.revision, origin.by_hand).head
    head = matrix_checkpoint(location, read_file(location, wide=True), origin.by_hand).head
    return head if origin.gain is None else replace(head, gain=np.array(origin.gain, np.float64))
