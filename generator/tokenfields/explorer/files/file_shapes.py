"""The shapes of what the page receives when a reader opens a file."""

from typing import NotRequired, TypedDict

from tokenfields.formats.settings import SomeSettings


class OpenedVocabulary(TypedDict):
    """A reader's own vocabulary, as the page lists and keeps it."""

    name: str
    #: The other names that links may know it by. An earlier release stored none.
    aliases: NotRequired[list[str]]
    title: str
    defaults: SomeSettings
    #: The settings that choosing it applies. Unlike `defaults`, links spell these out.
    opening: SomeSettings
    #: The key of its offer.
    kind: str
    packed: str
    #: Whether links carry `packed`.
    inLink: bool


class OpenedFile(TypedDict):
    #: The settings that the file decides.
    settings: SomeSettings
    summary: str
    #: What the file says that the vocabulary does not keep, if anything.
    caution: str
    #: The vocabulary for the page to list. A report of the toy has none.
    entry: OpenedVocabulary | None
