"""Writing the page: templates, data blocks and the content security policy."""

import base64
import hashlib
import json
import math
from functools import partial
from importlib.metadata import version
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from tokenfields.explorer import parts, quantities
from tokenfields.explorer.files.library import BUNDLED_LETTERS, BUNDLED_MODEL, BUNDLED_TEXT_NAME, Additions
from tokenfields.explorer.scene import Scene
from tokenfields.formats.link import write_link
from tokenfields.formats.settings import MOST_LETTERS, SCHEMA, Settings
from tokenfields.formats.steps import stretched
from tokenfields.letters.stored import MODEL_FILE
from tokenfields.page.address import SiteAddress
from tokenfields.page.assets import RUNTIME_POLICY, Assets
from tokenfields.page.config import MOST_PRECOMPUTED, Saved, page_config
from tokenfields.page.formulas import keep_with_formulas, mathml
from tokenfields.page.pictures import preview
from tokenfields.page.pictures.palette import TINTS
from tokenfields.page.pictures.static_map import static_map
from tokenfields.page.story import tour
from tokenfields.page.story.demos import DEMOS, check_scene
from tokenfields.page.story.letter_facts import LetterFacts
from tokenfields.page.story.live_models import HUB_HOSTS, LIVE_FACTS
from tokenfields.page.story.phrases import PHRASES
from tokenfields.page.story.readouts import READOUTS
from tokenfields.page.story.topics import TOPICS


class Slider(NamedTuple):
    low: float
    high: float
    step: float | None = None  # without a step, the slider is logarithmic


SLIDERS = {
    "n": Slider(1, 5000),
    "sigma": Slider(0, 1.5, 0.01),
    "bias": Slider(0, 1, 0.01),
    "beta": Slider(0.1, 200),
    "shift": Slider(0, 4, 0.02),
    "prune": Slider(0, 1, 0.01),
    "kappa": Slider(1, 500),
    "calib": Slider(1, 10_000),
    "eps": Slider(0.01, 45),
}


def render(
    assets: Assets,
    scenes: list[Scene],
    additions: Additions,
    inputs: str,
    address: SiteAddress | None = None,
    offline: bool = False,
) -> str:
    """Render the page in the order in which it is needed: the first view's data, other data, then Python."""
    environment = Environment(
        loader=FileSystemLoader(assets.templates), autoescape=True, undefined=StrictUndefined
    )
    letters, config = LetterFacts(), page_config(additions, offline)
    check_scene("The letter model", letters.figure.scene)
    environment.globals.update(
        letters=letters,
        longest_text=MOST_LETTERS,
        m=mathml,
        formula=partial(mathml, display="block"),
        log10=lambda value: round(math.log10(value), 4),
        checked=lambda values: {name: getattr(Settings().changed(values), name) for name in values},
        link=write_link,
        schema=SCHEMA,
        sliders=SLIDERS,
        tints=TINTS,
        live=config["live"] | LIVE_FACTS,
        bundled_text=BUNDLED_TEXT_NAME,
        text_opening=next(each["opening"] for each in config["library"] if each["name"] == BUNDLED_TEXT_NAME),
        tour=tour,
        stretched=stretched,
        phrases=PHRASES,
        readouts=READOUTS,
        topics=TOPICS,
    )
    environment.filters["percent"] = _percent
    environment.filters["decimal"] = lambda value: f"{value:.2f}"
    opening = additions.opening
    default, *others = (
        (f"scene:{demo.name}", parts.precomputed(scene)) for demo, scene in zip(DEMOS, scenes, strict=True)
    )
    added = _added_scenes(additions)
    # A page that opens on an addition draws that first.
    first = added[:1] if added and additions.scenes[0].current.vocab == (opening or {}).get("vocab") else []
    page = environment.get_template("index.html").render(
        inputs=inputs,
        address=address,
        preview=preview,
        version=version("tokenfields"),
        policy=_policy(assets.script, offline),
        style=assets.style,
        font_style=assets.font_style,
        script=assets.script,
        runtime=assets.runtime_html,
        demos=DEMOS,
        models=[(model.name, model.analysis.summary["model"]["name"]) for model in additions.models],
        static_map=static_map(scenes[0]),
        early_blocks=[
            ("config", _json(config)),
            ("saved", _json(None if opening is None else Saved(fragment=write_link(opening)))),
            *first,
            default,
        ],
        late_blocks=[
            ("scene:letters", parts.precomputed(letters.figure.scene)),
            *others,
            *added[len(first) :],
            *_added_blocks(additions),
            ("notices", _notices(assets)),
        ],
        # Only Python reads these, so they arrive while it starts.
        last_blocks=[
            (name, base64.b64encode(data).decode())
            for name, data in [
                ("letters", (BUNDLED_LETTERS / MODEL_FILE).read_bytes()),
                *((f"model:{model.name}", model.arrays) for model in additions.models),
            ]
        ],
    )
    return keep_with_formulas(page)


def _percent(share: float) -> str:
    """Format a share as the page's readouts do, so that a number in the prose matches the one beside it."""
    return "0%" if not share else f"{100 * share:#.2g}%" if share < 0.01 else f"{share:.1%}"


def _json(value: object) -> str:
    """Write JSON with no `<` in it, so that no label can end the script element that holds it."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")


def _policy(script: str, offline: bool) -> str:
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    rules = {
        "default-src": "'none'",
        **RUNTIME_POLICY,
        "script-src": f"'sha256-{digest}' {RUNTIME_POLICY['script-src']}",
        "style-src": "'unsafe-inline'",
        "font-src": "data:",
        "img-src": "data:",
        "connect-src": "'none'" if offline else " ".join(HUB_HOSTS),
        "base-uri": "'none'",
        "form-action": "'none'",
    }
    return "; ".join(f"{name} {sources}" for name, sources in rules.items())


def _added_scenes(additions: Additions) -> list[tuple[str, str]]:
    return [
        (f"scene:added-{number}", parts.precomputed(scene))
        for number, scene in enumerate(additions.scenes)
        if len(scene.get(quantities.vocabulary)) <= MOST_PRECOMPUTED
    ]


def _added_blocks(additions: Additions) -> list[tuple[str, str]]:
    blocks = [(f"vocabulary:{name}", packed) for name, (_, packed) in additions.tables.items()]
    return blocks + [(f"manifest:{model.name}", _json(model.analysis.summary)) for model in additions.models]


def _notices(assets: Assets) -> str:
    model = ("SmolLM2", (BUNDLED_MODEL.parent / "LICENSE.txt").read_text(encoding="utf-8"))
    text = "\n\n\n".join(
        f"{name}\n{'=' * len(name)}\n\n{licence.strip()}" for name, licence in [*assets.notices, model]
    )
    return text.replace("</", "< /").replace("<!--", "< !--")
