"""Settings as a URL fragment. `web/src/state/link.ts` reads and writes the same text."""

import re
from typing import Any
from urllib.parse import unquote

from tokenfields import versions
from tokenfields.errors import TokenfieldsError
from tokenfields.formats.settings import FREE_TEXT, checked


def is_link(text: str) -> bool:
    return text.lstrip().startswith(("http://", "https://", "file://", "#", "v=")) or "#v=" in text


def parse_link(link: str) -> dict[str, Any]:
    """Read the settings that a link, or its bare fragment, spells out. Raises on any that is not valid."""
    if "://" in link and "#" not in link:
        raise TokenfieldsError(
            "This address has no #v=… part, so it is not a link to a picture. Nothing is ever fetched from "
            "an address: download a file first, and name a Hub model by its id."
        )
    items = link.strip().split("#", 1)[-1].split("&")
    values = {unquote(name): unquote(value) for name, _, value in (i.partition("=") for i in items if i)}
    version = values.pop("v", str(versions.LINK))
    if version != str(versions.LINK):
        newer = re.fullmatch("[0-9]{1,9}", version) and int(version) > versions.LINK
        raise TokenfieldsError(
            f"The link has v={version[:20]}, and this version reads v={versions.LINK}. "
            + ("Use a newer tokenfields." if newer else "The link is damaged.")
        )
    return {name: checked(name, value) for name, value in values.items()}


def write_link(values: dict[str, Any]) -> str:
    """The fragment that spells out these settings."""
    spelt = {name: written(checked(name, value)) for name, value in values.items()}
    for name in spelt.keys() & FREE_TEXT:
        # Chat apps leave a full stop or a hyphen at the end out of a link, so `quote` escapes too little.
        spelt[name] = re.sub("[^A-Za-z0-9]+", lambda run: _escaped(run[0]), spelt[name])
    return "#" + "&".join([f"v={versions.LINK}", *(f"{name}={text}" for name, text in spelt.items())])


def _escaped(text: str) -> str:
    return "".join(f"%{byte:02X}" for byte in text.encode())


def written(value: Any) -> str:
    """Write a setting's value as a link has it."""
    if isinstance(value, tuple):
        return (";" if isinstance(value[0], tuple) else ",").join(map(written, value))
    return value if isinstance(value, str) else repr(value + 0).removesuffix(".0")
