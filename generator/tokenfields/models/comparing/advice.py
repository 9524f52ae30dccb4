"""Advice that a comparison's own figures support."""

from collections.abc import Iterator

from tokenfields.models.comparing.causes import Alone, Gauge
from tokenfields.models.comparing.record import Figures, percent, shares

#: Fewer changed tokens than this cannot tell one cause from another.
_FEWEST = 10
#: A remedy is advised if it leaves at most this share of the changes.
WORTHWHILE = 0.8


def advise(figures: Figures) -> list[str]:
    alone, gauge, changed = figures["alone"], figures["gauge"], figures["changed"]
    count, positions = round(changed * figures["positions"]), f"{figures['positions']:,} positions"
    if not count:
        return [f"No greedy token changed at these {positions}, so they give no reason to change anything."]
    if alone is None or gauge is None:
        return ["To see what rounding alone does, compare each model with its own rounded copy."]
    if count < _FEWEST:
        return [f"The greedy token changed at only {count} of {positions}. Naming a cause needs more text."]
    cause, share = max(shares(alone).items(), key=lambda each: each[1])
    verdict = f"The largest cause is {cause}, which alone would change {percent(share)} of the greedy tokens."
    return [verdict, *_gauge(changed, alone, gauge), *_head(figures, alone), *_body(figures, alone)]


def _gauge(changed: float, alone: Alone, gauge: Gauge) -> Iterator[str]:
    fixed = gauge["logits_if_fixed"]
    if fixed is not None and fixed <= alone["logits"] / 2 and alone["logits"] - fixed >= changed / 4:
        yield (
            f"Fix the gauge, with `tokenfields fix-gauge`. All the logits share a term of about "
            f"{gauge['shared_logit']:,.0f}, which takes up their digits. Without it, their rounding would "
            f"change {percent(fixed)} and not {percent(alone['logits'])}."
        )


def _head(figures: Figures, alone: Alone) -> Iterator[str]:
    if alone["body"] > WORTHWHILE * figures["changed"]:
        return
    reference, other = figures["models"]
    gain = f"{percent(alone['body'])} would change and not {percent(figures['changed'])}"
    if other["gguf_head"] and alone["head"] >= alone["logits"]:
        yield (
            f"Keep the head in higher precision than {other['gguf_head']}: with the reference's head, "
            f"{gain}. llama-quantize has --output-tensor-type for that, and --token-embedding-type for a "
            "tied head."
        )
    elif other["dtype"] != reference["dtype"]:
        yield f"Keep the head and its logits in {reference['dtype']}: with the reference's, {gain}."
    else:
        yield f"The two heads differ. With the reference's head, {gain}."


def _body(figures: Figures, alone: Alone) -> Iterator[str]:
    if alone["body"] < figures["changed"] / 2:
        return
    reference, other = figures["models"]
    is_rounded = other["gguf_head"] or other["dtype"] != reference["dtype"]
    remedy = "To come closer, give the layers more bits." if is_rounded else "The layers themselves differ."
    yield f"No change to the head or the gauge would undo the body's {percent(alone['body'])}. {remedy}"
