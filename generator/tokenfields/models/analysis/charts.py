"""An analysis's results as the manifest has them: small, rounded and ready to draw."""

from collections.abc import Sequence

import numpy as np

from tokenfields.formats.manifest import (
    VERDICTS,
    AreaAgainstCounts,
    CalibrationFacts,
    FlipHistogram,
    KeptFacts,
    PruningCurve,
    PruningCurves,
    ScaleMassChart,
    VerdictCounts,
    VerdictExample,
)
from tokenfields.geometry.arrays import Floats, Ints
from tokenfields.head.stored import Stored
from tokenfields.models.analysis.costs import KEPT_SHARES, Cost, Costs, Kept
from tokenfields.models.reachability.search import Reachability
from tokenfields.models.states.hidden import HiddenStates
from tokenfields.output.names import KEPT_FILES

_EXAMPLES = 4
_HEAVIEST, _SAMPLED = 150, 450
_LABEL_LENGTH = 24


def rounded(value: float, digits: int = 4) -> float:
    """Round to so many significant digits."""
    return float(f"{value:.{digits}g}") + 0.0


def rounded_if_finite(value: float, digits: int) -> float | None:
    """JSON has no infinity and no NaN."""
    return rounded(value, digits) if np.isfinite(value) else None


def spearman(a: Stored, b: Stored) -> float | None:
    """Return the rank correlation, with ties at their mean rank, or None if either is constant."""

    def ranks(values: Stored) -> Floats:
        ordered = np.sort(values)
        return (np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")) / 2

    return rounded(np.corrcoef(ranks(a), ranks(b))[0, 1], 3) if np.ptp(a) and np.ptp(b) else None


def calibration_facts(states: HiddenStates) -> CalibrationFacts:
    return {
        "kind": states.kind,
        "source": states.source,
        "calibration_states": states.count(held_out=False),
        "held_out_states": states.count(held_out=True),
    }


def verdict_counts(reachability: Reachability, labels: Sequence[str]) -> VerdictCounts:
    proofs, verdicts = reachability.proofs, reachability.verdicts
    examples: list[VerdictExample] = []
    for verdict in VERDICTS:
        ids = np.flatnonzero(np.array(verdicts) == verdict)
        for token in ids[np.argsort(abs(proofs.margin[ids]), kind="stable")[:_EXAMPLES]].tolist():
            margin, first = rounded_if_finite(proofs.margin[token], 3), int(proofs.first[token])
            equal_to = None if first == token else first
            examples.append(
                {
                    "id": token,
                    "label": labels[token],
                    "verdict": verdict,
                    "margin": margin,
                    "equal_to": equal_to,
                }
            )
    return {
        "reachable": verdicts.count("reachable"),
        "unreachable": verdicts.count("unreachable"),
        "tied": verdicts.count("tied"),
        "undecided": verdicts.count("undecided"),
        "fragile": int(reachability.fragile.sum()),
        "rounding": rounded(reachability.rounding, 3),
        "examples": examples,
        "finished": reachability.finished,
    }


def pruning_curves(costs: Costs) -> PruningCurves:
    def curve(points: Sequence[Cost]) -> PruningCurve:
        agreement, lost_mass, kl = (list(map(rounded, values)) for values in zip(*points, strict=True))
        return {"agreement": agreement, "lost_mass": lost_mass, "kl": kl}

    return {
        "kept": list(KEPT_SHARES),
        "curves": {name: curve(points) for name, points in costs.curves.items()},
    }


def kept_facts(kept: Kept, cost: Cost | None) -> KeptFacts:
    return {
        "count": len(kept.ids),
        "by": kept.by,
        "protected": kept.protected,
        "padding_dropped": len(kept.padding),
        "padding_ids": _runs(kept.padding),
        "files": list(KEPT_FILES),
        "agreement": cost and rounded(cost.agreement),
        "lost_mass": cost and rounded(cost.lost_mass),
        "kl": cost and rounded(cost.kl),
    }


def _runs(ids: list[int]) -> str:
    """Write ascending ids as `3, 7-9`."""
    runs = np.split(np.array(ids), np.flatnonzero(np.diff(ids) > 1) + 1) if ids else []
    shown = [str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs[:20]]
    return ", ".join(shown) + ", ..." * (len(runs) > 20)


def scale_against_mass(scales: Floats, mass: Floats, labels: Sequence[str], seed: int) -> ScaleMassChart:
    """Chart the heaviest tokens, then a random sample of the others. The correlation is over all tokens."""
    order = np.argsort(-mass, kind="stable")
    shown = [*order[:_HEAVIEST], *np.random.default_rng(seed).permutation(order[_HEAVIEST:])[:_SAMPLED]]
    return {
        "points": [(rounded(scales[i]), rounded(mass[i], 3), labels[i][:_LABEL_LENGTH]) for i in shown],
        "heaviest": min(_HEAVIEST, len(mass)),
        "spearman": spearman(scales, mass),
    }


def flip_histogram(degrees: Floats) -> FlipHistogram | None:
    """Make a histogram with five bins a decade. The first and last take in whatever lies beyond them."""
    if not len(degrees):
        return None
    low = np.floor(5 * np.log10(max(degrees.min(), 1e-4)))
    high = max(np.ceil(5 * np.log10(max(degrees.max(), 1e-4))), low + 1)
    edges = np.array([rounded(edge) for edge in 10 ** (np.arange(low, high + 1) / 5)], np.float64)
    p5, p50, p95 = (rounded(angle, 3) for angle in np.percentile(degrees, (5, 50, 95)))
    return {
        "states": len(degrees),
        "edges_deg": edges.tolist(),
        "counts": np.histogram(np.clip(degrees, edges[0], edges[-1]), edges)[0].tolist(),
        "p5": p5,
        "p50": p50,
        "p95": p95,
    }


def area_against_counts(wins: Ints, counts: Ints, labels: Sequence[str]) -> AreaAgainstCounts:
    area, share = wins / wins.sum(), counts / counts.sum()
    commonest = np.argsort(-counts, kind="stable")[: min(10, np.count_nonzero(counts))].tolist()
    return {
        "spearman": spearman(wins, counts),
        "samples": int(wins.sum()),
        "uniform_winners": int(np.count_nonzero(wins)),
        "real_winners": int(np.count_nonzero(counts)),
        "overlap": rounded(np.minimum(area, share).sum()),
        "real_share_without_area": rounded(share[wins == 0].sum()),
        "commonest": [
            {"id": i, "label": labels[i], "share": rounded(share[i]), "area": rounded(area[i])}
            for i in commonest
        ],
    }
