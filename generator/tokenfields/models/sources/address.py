"""Read the address of a model on the Hugging Face Hub, as it is pasted from a browser."""

import re
from typing import NamedTuple
from urllib.parse import unquote

_ADDRESS = re.compile(
    r"""(?i:(?:https?://)?(?:www\.)?(?:huggingface|hf)\.co)
    /(?!(?:datasets|spaces|collections|papers|docs|blog)/)
    (?P<repository>\w[\w.-]*?(?:/\w[\w.-]*?)??)(?:\.git)?
    (?:
        /(?P<view>tree|commits?|blob|resolve|raw|blame)/(?P<revision>refs/[^/?#]+/[^/?#]+|[^/?#]+)
        (?:/(?P<path>[^?#]*))?
      | /discussions(?:/\d+)?/?
      | /
    )?
    (?:[?#].*)?""",
    re.VERBOSE,
)


class HubAddress(NamedTuple):
    """`file` is the one that the address shows, if any. It lies in `subfolder`, and so does the model."""

    repository: str
    revision: str | None = None
    subfolder: str = ""
    file: str = ""


def hub_address(text: str) -> HubAddress | None:
    """None for anything else, such as a link to our page that happens to be served from the Hub."""
    found = _ADDRESS.fullmatch(text.strip())
    if found is None or "#v=" in text:
        return None
    path = unquote(found["path"] or "").strip("/")
    subfolder, _, file = (path, "", "") if found["view"] == "tree" else path.rpartition("/")
    return HubAddress(found["repository"], found["revision"] and unquote(found["revision"]), subfolder, file)
