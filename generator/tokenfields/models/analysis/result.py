"""A real model's analysis, and the files that it saves."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import final

import numpy as np

from tokenfields import versions
from tokenfields.errors import Message, Speller, as_keyword, published
from tokenfields.formats.analysis import ARRAYS_FILE, MANIFEST_FILE, GridSlice, write_arrays
from tokenfields.formats.manifest import ArraysIndex, Manifest, ModelFacts
from tokenfields.formats.report import TOKENS_FILE
from tokenfields.geometry.arrays import Floats, Ints
from tokenfields.geometry.criteria import BASELINES, MODEL_CRITERIA
from tokenfields.head.head import Head
from tokenfields.models.analysis import charts
from tokenfields.models.analysis.costs import Costs, Kept
from tokenfields.models.analysis.slicing import drawn_states
from tokenfields.models.ranking import best_first
from tokenfields.models.reachability.proofs import METHODS
from tokenfields.models.reachability.search import Reachability
from tokenfields.models.sources.origin import Origin
from tokenfields.models.sources.tokens import Tokens
from tokenfields.models.states.hidden import HiddenStates
from tokenfields.models.states.stream import states_to_bytes
from tokenfields.output.names import ORIGIN_FILE, PROOFS_FILE, STATES_FILE
from tokenfields.output.staging import Changes, ResultFolder
from tokenfields.text import write_csv


@final
@dataclass(frozen=True, eq=False)
class Calibration:
    """What real hidden states show.

    Attributes:
        counts: how often each token is the greedy one at the calibration states.
        mass: its mean probability there.
        flip_degrees: the flip angles at some of the held-out states.
    """

    states: HiddenStates
    counts: Ints
    mass: Floats
    flip_degrees: Floats


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Analysis:
    """What `analyze` found. Every array has one entry for each row of the head.

    Attributes:
        device, dtype: where the work was done, and the model's precision, which is None if it was not run.
        reachability: each token's verdict, with its proof and margin.
        uniform_wins: how many of the uniform states each token won.
        calibration: counts, mass and flip angles at real states, or None without them.
        scores: by criterion. Pruning keeps the highest.
        costs: what pruning costs on the held-out states, or None without them.
        kept: the ids to keep, if they were asked for.
        left_out, warnings: sentences for the user. What is saved of them names no local file.
        spell: how the saved sentences spell an option.
    """

    head: Head
    tokens: Tokens
    origin: Origin
    device: str
    dtype: str | None
    seed: int
    reachability: Reachability
    uniform_wins: Ints
    calibration: Calibration | None
    scores: Mapping[str, Floats]
    costs: Costs | None
    kept: Kept | None
    slices: Sequence[GridSlice]
    left_out: Sequence[str | Message]
    warnings: Sequence[str | Message]
    spell: Speller = as_keyword

    def save(self, folder: str | Path) -> Changes:
        """Write the folder that `tokenfields verify` checks and `tokenfields build` adds to a page.

        An earlier run there is replaced whole or not at all, and no other file is touched.
        """
        files = {
            ORIGIN_FILE: self.origin.to_bytes(),
            TOKENS_FILE: self.token_table().encode(),
            PROOFS_FILE: self.reachability.proofs.to_bytes(),
            ARRAYS_FILE: self._arrays[0],
            MANIFEST_FILE: json.dumps(self.manifest(), separators=(",", ":"), allow_nan=False).encode()
            + b"\n",
            **(self.kept.files() if self.kept else {}),
        }
        if self.calibration and self.calibration.states.key:
            files[STATES_FILE] = states_to_bytes(self.calibration.states)
        return ResultFolder(folder, "analyze").write(files)

    def manifest(self) -> Manifest:
        """Return the summary that `analysis.json` holds."""
        labels, real, costs = self.tokens.labels, self.calibration, self.costs
        return {
            "format": versions.ANALYSIS,
            "model": self._model_facts(),
            "device": self.device,
            "dtype": self.dtype,
            "beta": self.head.beta,
            "softcap": self.head.softcap,
            "seed": self.seed,
            "left_out": [published(note, self.spell) for note in self.left_out],
            "warnings": [published(note, self.spell) for note in self.warnings],
            "calibration": real and charts.calibration_facts(real.states),
            "verdicts": charts.verdict_counts(self.reachability, labels),
            "pruning": costs and charts.pruning_curves(costs),
            "scale_mass": real and charts.scale_against_mass(self.head.scales, real.mass, labels, self.seed),
            "flip_angles": real and charts.flip_histogram(real.flip_degrees),
            "area_counts": real and charts.area_against_counts(self.uniform_wins, real.counts, labels),
            "keep": self.kept and charts.kept_facts(self.kept, costs and costs.kept),
            "area_samples": int(self.uniform_wins.sum()),
            "rankings": list(self._rankings),
            "slices": [view.entry for view in self.slices],
            "arrays": self._arrays[1],
        }

    def token_table(self) -> str:
        """Return `tokens.csv`, which has one row for each token."""
        columns: dict[str, Sequence[object]] = {
            "id": range(self.head.rows),
            "label": self.tokens.labels,
            "kind": self.tokens.kinds,
            **proved_columns(self.head, self.reachability),
            "area": (self.uniform_wins / self.uniform_wins.sum()).tolist(),
        }
        if self.calibration:
            columns["count"] = self.calibration.counts.tolist()
            columns["mass"] = [charts.rounded(share, 6) for share in self.calibration.mass]
        if self.kept:
            columns["kept"] = np.isin(np.arange(self.head.rows), self.kept.ids).tolist()
        if self.calibration and self.calibration.states.frequency is not None:
            columns["frequency"] = self.calibration.states.frequency.tolist()
        return write_csv(list(columns), zip(*columns.values(), strict=True))

    def _model_facts(self) -> ModelFacts:
        return {
            "name": self.origin.name,
            "revision": self.origin.revision,
            "licence": self.origin.licence,
            "family": self.origin.family,
            "norm": self.head.norm,
            "rows": self.head.rows,
            "dimension": self.head.dimension,
            "has_bias": bool(self.head.bias.any()),
            "padding_rows": len(self.tokens.ids("padding")),
        }

    @property
    def _rankings(self) -> dict[str, Ints]:
        """The orders of removal that the page can prune by, and cannot work out itself."""
        stored = [name for name, by in MODEL_CRITERIA.items() if by not in BASELINES]
        return {name: best_first(score)[::-1] for name, score in self.scores.items() if name in stored}

    @cached_property
    def _arrays(self) -> tuple[bytes, ArraysIndex]:
        states = None if self.calibration is None else drawn_states(self.head, self.calibration.states)
        return write_arrays(self.tokens.labels, self._rankings, self.slices, states)


def proved_columns(head: Head, reachability: Reachability) -> dict[str, Sequence[object]]:
    """Return the columns of `tokens.csv` that follow from the weights and the proofs alone."""
    proofs = reachability.proofs
    return {
        "scale": head.scales.tolist(),
        "naive_norm": head.naive_norms.tolist(),
        "bias": (head.beta * head.bias).tolist(),
        "verdict": reachability.verdicts,
        "margin": [charts.rounded_if_finite(margin, 6) for margin in proofs.margin],
        "fragile": reachability.fragile.tolist(),
        "proof": [METHODS[method] for method in proofs.method],
        "equal_to": [None if first == token else first for token, first in enumerate(proofs.first.tolist())],
    }
