"""What the page's script needs to know before Python starts: the `config` and `saved` blocks."""

from typing import NotRequired, TypedDict

from tokenfields import versions
from tokenfields.explorer.files.library import Additions, bundled_letters, bundled_record
from tokenfields.explorer.files.naming import names_of
from tokenfields.explorer.files.opening import first_settings
from tokenfields.explorer.subjects.choosing import every_kind, subject_of
from tokenfields.explorer.subjects.live import LiveText
from tokenfields.explorer.subjects.names import LIVE
from tokenfields.explorer.subjects.offer import Offer
from tokenfields.formats.position_link import LINKED_TEXT, WITH_PATH
from tokenfields.formats.rules import Rule
from tokenfields.formats.settings import MOST_LETTERS, SCHEMA, Section, SomeSettings
from tokenfields.formats.source import Source
from tokenfields.formats.steps import FIGURES
from tokenfields.geometry.criteria import CRITERIA, MODEL_CRITERIA, Criterion
from tokenfields.letters.stored import SnapshotRecord
from tokenfields.page.pictures.palette import PALETTE, RAMPS, TINTS
from tokenfields.page.story import tour
from tokenfields.page.story.demos import DEMOS
from tokenfields.page.story.evidence import Evidence
from tokenfields.page.story.live_models import FIRST_TEXT, HUB, OFFERED, OfferedModel
from tokenfields.page.story.phrases import PHRASES
from tokenfields.page.story.topics import PLAIN, TOPICS, Topic
from tokenfields.tables import MAX_PAGE_BYTES

MOST_PRECOMPUTED = 5000


class DemoEntry(TypedDict):
    name: str
    title: str
    lesson: str
    settings: SomeSettings


class LibraryEntry(TypedDict):
    """A vocabulary that the page carries: a user's table, a slice of the named model, or a letter head."""

    name: str
    #: The other names that links may know a user's table by.
    aliases: NotRequired[list[str]]
    title: str
    #: The key of its offer.
    kind: str
    defaults: SomeSettings
    #: The model that it is a slice of, or `letters/` for the letter model. Without one it is stored alone.
    model: NotRequired[str]
    #: What choosing it sets. Unlike `defaults`, links spell these out.
    opening: NotRequired[SomeSettings]


class Ramps(TypedDict):
    entropy: tuple[str, ...]
    token: tuple[str, ...]


class LetterConfig(TypedDict):
    alphabet: str
    #: In characters.
    longestText: int
    snapshots: list[SnapshotRecord]


class LiveConfig(TypedDict):
    #: The `vocab` of a live model.
    vocab: str
    #: The address of the Hub. A page that was built to stay offline has none.
    hub: str | None
    offered: list[OfferedModel]


class Config(TypedDict):
    linkVersion: int
    schema: dict[str, Rule]
    palette: tuple[str, ...]
    ramps: Ramps
    #: The ends of a strip's colour scale, weakest first.
    tints: dict[str, tuple[float, float]]
    #: The `vocab` of a link to one position of an explained text.
    linkedText: str
    #: What each criterion is called in a legend.
    legends: dict[str, str]
    #: The criteria, by their names in a real model's analysis.
    modelCriteria: dict[str, Criterion]
    #: What each kind of subject offers.
    offers: dict[str, Offer]
    topics: dict[Section, list[Topic]]
    #: The evidence for nothing in particular, for each step of the tour and for each phrase of the essay.
    plain: Evidence
    steps: list[Evidence]
    phrases: dict[str, Evidence]
    demos: list[DemoEntry]
    #: The figure of each step of the tour, in the order of their numbers.
    tour: list[SomeSettings]
    #: For each, the numbers of the steps that Back and Next lead to, or 0.
    turns: list[tuple[int, int]]
    letters: LetterConfig
    live: LiveConfig
    library: list[LibraryEntry]
    models: list[str]
    maxFileBytes: int
    #: With more tokens than this, a first picture is not worth its bytes, and waits for Python.
    mostPrecomputed: int


class Saved(TypedDict):
    """The settings to open on when the address has none, and any vocabulary that "Save page" added."""

    fragment: str
    entry: NotRequired[LibraryEntry]


#: Its sharpness is not known until a model is loaded. No reader would choose the one that stands in for it.
_LIVE_ENTRY: LibraryEntry = {
    "name": LIVE,
    "title": "Your own words",
    "kind": LiveText.kind,
    "defaults": {"beta": 9999, "by": "scale", "view": [0, 0], "eps": 0.1, "figures": WITH_PATH},
    "opening": {"text": FIRST_TEXT},
}


def _entry(name: str, source: Source, opening: SomeSettings, model: str = "") -> LibraryEntry:
    subject = subject_of(source, name)
    entry: LibraryEntry = {
        "name": name,
        "title": source.title,
        "kind": subject.kind,
        "defaults": source.defaults,
        "opening": opening | subject.opening,
    }
    if model:
        return {**entry, "model": model}
    return {**entry, "aliases": [alias for alias in names_of(source) if alias != name]}


def page_config(additions: Additions, offline: bool = False) -> Config:
    record, turns = bundled_record(), [tour.neighbours(name) for name in FIGURES]
    library = [
        *(
            _entry(name, source, first_settings(source), model.name)
            for model in additions.models
            for name, source in model.sources.items()
        ),
        *(_entry(name, source, first_settings(source)) for name, (source, _) in additions.tables.items()),
        *(_entry(name, source, {}, "letters/") for name, source in bundled_letters().items()),
        _LIVE_ENTRY,
    ]
    return {
        "linkVersion": versions.LINK,
        "schema": SCHEMA,
        "palette": PALETTE,
        "ramps": {"entropy": RAMPS["entropy"], "token": RAMPS["token"]},
        "tints": TINTS,
        "linkedText": LINKED_TEXT,
        "legends": {by: naming.legend for by, naming in CRITERIA.items()},
        "modelCriteria": MODEL_CRITERIA,
        "offers": {kind.kind: kind.offer for kind in every_kind()},
        "topics": TOPICS,
        "plain": PLAIN,
        "steps": [claim.evidence for claim in tour.STEPS.values()],
        "phrases": {name: claim.evidence for name, claim in PHRASES.items()},
        "demos": [
            {"name": demo.name, "title": demo.title, "lesson": demo.lesson, "settings": demo.settings}
            for demo in DEMOS
        ],
        "tour": list(FIGURES.values()),
        "turns": [(tour.numbers.get(back or "", 0), tour.numbers.get(on or "", 0)) for back, on in turns],
        "letters": {
            "alphabet": record["alphabet"],
            "longestText": MOST_LETTERS,
            "snapshots": record["snapshots"],
        },
        "live": {"vocab": LIVE, "hub": None if offline else HUB, "offered": OFFERED},
        "library": library,
        "models": [model.name for model in additions.models],
        "maxFileBytes": MAX_PAGE_BYTES,
        "mostPrecomputed": MOST_PRECOMPUTED,
    }
