"""Mistakes that a user can put right, and messages that mention options."""

from collections.abc import Callable
from typing import NamedTuple


class Option(NamedTuple):
    """An option by its Python name, perhaps with the value that a message advises."""

    name: str
    value: str | bool | None = None


Speller = Callable[[Option], str]


class Private(NamedTuple):
    """A local path or a file's name in a message. A published copy of the message has `public` instead."""

    text: str
    public: str


def as_keyword(option: Option) -> str:
    return option.name if option.value is None else f"{option.name}={option.value!r}"


class Message:
    """A sentence that mentions options, which Python spells as keywords and the command as flags.

    The template is a format string, and a field that is given no value stands for the option of that name.
    Anything that comes from the user goes in as a value, so that its braces stay as they are.

    >>> str(Message("{keep} cannot be {size}. Try {fix}.", size=0, fix=Option("protect", False)))
    'keep cannot be 0. Try protect=False.'
    """

    def __init__(self, template: str, /, **values: object) -> None:
        self._template, self._values = template, values

    def worded(self, spell: Speller, published: bool = False) -> str:
        class Fields(dict[str, object]):
            def __missing__(self, name: str) -> str:
                return spell(Option(name))

        def word(value: object) -> object:
            if isinstance(value, Option):
                return spell(value)
            if isinstance(value, Private):
                return value.public if published else value.text
            return value.worded(spell, published) if isinstance(value, Message) else value

        return self._template.format_map(Fields({name: word(value) for name, value in self._values.items()}))

    def __str__(self) -> str:
        return self.worded(as_keyword)


def worded(message: str | Message, spell: Speller) -> str:
    return message.worded(spell) if isinstance(message, Message) else message


def published(message: str | Message, spell: Speller = as_keyword) -> str:
    """Word a message for a file that people may publish, so without its `Private` values."""
    return message.worded(spell, published=True) if isinstance(message, Message) else message


class TokenfieldsError(ValueError):
    """A mistake that the user can put right. Its message names the cause, and needs no traceback.

    Attributes:
        message: the same text as `str(error)`, with any options still to be spelt.
        setting: the page's setting that is to blame, if it is one alone.
    """

    def __init__(self, message: str | Message = "", *details: object, setting: str | None = None) -> None:
        super().__init__(str(message), *details)
        self.message, self.setting = message, setting


class TooManyCellsError(TokenfieldsError):
    """More tokens own part of the sphere than the geometry is built for."""

    def __init__(self, limit: int, kind: str = "") -> None:
        super().__init__(f"More than {limit:,} tokens have area, which is the limit{kind}.")
