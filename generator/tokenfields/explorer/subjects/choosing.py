"""Which subject the settings name. This is the only place that tells the kinds apart."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tokenfields.errors import TokenfieldsError
from tokenfields.explorer.subjects.names import LIVE, NARROW_HEAD, WIDE_HEAD
from tokenfields.explorer.subjects.stored import ModelSlice, OwnTable, WholeSphere
from tokenfields.explorer.subjects.subject import Subject
from tokenfields.explorer.subjects.toy import Toy
from tokenfields.formats.settings import Settings
from tokenfields.formats.source import Source

if TYPE_CHECKING:
    from tokenfields.explorer.scene import Scene


def chosen(scene: Scene) -> Subject:
    """Return the subject on screen. A vocabulary in the link wins over the name beside it."""
    name, data = scene.settings.vocab, scene.settings.data
    if data:
        return subject_of(Source.unpack(data))
    if name == Settings.vocab:
        return Toy()
    if name == LIVE:
        from tokenfields.explorer.subjects.live import LiveText

        return LiveText.named_by(scene, scene.library.get(name))
    if name not in scene.library:
        raise TokenfieldsError(
            f"There is no vocabulary called {name} here. One that is too large for a link "
            "travels as a saved page, a report or its own file.",
            setting="vocab",
        )
    return subject_of(scene.library[name], name)


def subject_of(source: Source, name: str = "") -> Subject:
    """Make a stored vocabulary's subject. The larger kinds are imported only here, to keep start-up short."""
    if name in (NARROW_HEAD, WIDE_HEAD):
        from tokenfields.explorer.subjects.letters import NarrowHead, WideHead

        return NarrowHead(source) if name == NARROW_HEAD else WideHead(source)
    if source.explanation is not None:
        from tokenfields.explorer.subjects.text import ExplainedText

        return ExplainedText(source)
    return (
        WholeSphere(source) if source.whole else ModelSlice(source) if source.rankings else OwnTable(source)
    )


def every_kind() -> list[type[Subject]]:
    from tokenfields.explorer.subjects.letters import NarrowHead, WideHead
    from tokenfields.explorer.subjects.live import LiveText
    from tokenfields.explorer.subjects.text import ExplainedText

    return [Toy, NarrowHead, WideHead, ModelSlice, WholeSphere, ExplainedText, LiveText, OwnTable]
