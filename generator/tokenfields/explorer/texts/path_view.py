"""A path in words and colours, which the page, a notebook and the terminal share."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tokenfields.explorer.texts.running_text import choice_name
from tokenfields.formats.paths import LayerPath, PathStep
from tokenfields.text import excerpt

if TYPE_CHECKING:
    from tokenfields.explorer.texts.text_shapes import PathView

DIRECT_EFFECTS = "These are direct effects. A layer may also act through later ones."
_WINNER_COLOUR, _RIVAL_COLOUR, _OTHER_COLOURS = 1, 6, (2, 5)
#: A page keeps no smaller lead than this.
_TIE = 5e-7
_TITLES = {
    "embedding": "The embedding",
    "attention": "Attention in layer {}",
    "mlp": "The MLP in layer {}",
    "block": "Layer {}",
    "bias": "The bias",
}


def legible(name: str) -> str:
    """Quote a name that is only punctuation, which would look like a speck among words."""
    return f"“{name}”" if name and not name.strip(".,:;'`-") else name


def fixed_colours(winner: int, rival: int | None, path: LayerPath | None) -> dict[int, int]:
    """Colour the winner, the token across its nearest border and a path's rivals alike at every position."""
    others = [token for token in path["tokens"][1:] if token != rival] if path else []
    nearest = {} if rival is None else {rival: _RIVAL_COLOUR}
    return dict(zip(others, _OTHER_COLOURS, strict=False)) | nearest | {winner: _WINNER_COLOUR}


def path_view(path: LayerPath, labels: list[str], at: int, rival: int | None) -> PathView:
    """`labels` are the whole text's, and `rival` is the token across the nearest border."""
    names = [excerpt(choice_name(labels, at, label), 24) for label in path["labels"]]
    colours = fixed_colours(path["tokens"][0], rival, path)
    # Most models have no bias, and an arrow of no length would only puzzle.
    steps = [step for step in path["steps"] if step["part"] != "bias" or any(step["push"])]
    leads = [sum(step["push"][k] for step in steps) for k in (0, 1)]
    return {
        "names": list(map(legible, names)),
        "colours": [colours[token] for token in path["tokens"]],
        "steps": steps,
        "titles": list(map(_title, steps)),
        "leads": leads,
        "answers": [_answer(steps, k, leads[k], names[0], names[k + 1]) for k in (0, 1)],
    }


def _title(step: PathStep) -> str:
    return _TITLES[step["part"]].format(step["layer"])


def _answer(steps: list[PathStep], k: int, lead: float, winner: str, rival: str) -> str:
    if lead < _TIE:
        return f"“{winner}” and “{rival}” tie."
    strongest = max(steps, key=lambda step: step["push"][k])
    return f"{_title(strongest)} did most to put “{winner}” ahead of “{rival}”."


def signed(push: float) -> str:
    return f"{push:+.2f}".replace("-", "−") if abs(push) >= 0.005 else "0.00"
