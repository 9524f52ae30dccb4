"""Settings as a URL fragment. `web/src/state/link.ts` reads and writes the same text."""

from typing import Any
from urllib.parse import unquote

from ..geometry.errors import TokenfieldsError
from .settings import checked

LINK_VERSION = 1


def is_link(text: str) -> bool:
    return text.startswith(("http://", "https://", "file://", "#", "v=")) or "#v=" in text


def parse_link(link: str) -> dict[str, Any]:
    """The settings that a link, or its bare fragment, spells out. Raises on any that is not valid."""
    fragment = link.partition("#")[2] if "#" in link or "://" in link else link
    values = {}
    for item in filter(None, fragment.split("&")):
        name, _, value = (unquote(part) for part in item.partition("="))
        if name != "v":
            values[name] = checked(name, value)
        elif value != str(LINK_VERSION):
            raise TokenfieldsError(
                f"The link has v={value}, and this version reads v={LINK_VERSION}. Use a newer tokenfields."
            )
    return values


def write_link(values: dict[str, Any]) -> str:
    """The fragment that spells out these settings."""
    return "#" + "&".join(
        [f"v={LINK_VERSION}", *(f"{name}={written(checked(name, value))}" for name, value in values.items())]
    )


def written(value: Any) -> str:
    """A setting's value as a link has it."""
    if isinstance(value, tuple):
        return (";" if isinstance(value[0], tuple) else ",").join(map(written, value))
    return value if isinstance(value, str) else repr(value + 0).removesuffix(".0")
