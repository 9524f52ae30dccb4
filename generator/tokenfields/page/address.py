"""The address at which a page will be published."""

import re
from typing import NamedTuple
from urllib.parse import quote, urljoin, urlsplit

from tokenfields.errors import Message, TokenfieldsError
from tokenfields.text import excerpt

PREVIEW_FILE = "preview.png"

_HOST = re.compile(r"(?:[\w-]+(?:\.[\w-]+)*\.?|\[[0-9a-f:.]+\])(?::[0-9]+)?")


class SiteAddress(NamedTuple):
    page: str
    preview: str


def site_address(url: str) -> SiteAddress:
    """Check and normalise `url`, which names the page's folder, with or without a last slash, or its file."""

    def refusal(reason: str) -> TokenfieldsError:
        template = "{url} takes an address such as https://example.org/fields/, and “{given}” {reason}."
        return TokenfieldsError(Message(template, given=excerpt(url, 200), reason=reason))

    if not url.lower().startswith(("https://", "http://")):
        raise refusal("does not start with https:// or http://")
    if not url.isprintable() or " " in url or "\\" in url:
        raise refusal("has a space, a backslash or a control character in it")
    if "?" in url or "#" in url:
        raise refusal("goes on with ? or #. Leave that part out")
    try:
        parts = urlsplit(url)
        host = parts.netloc.lower()
        if not _HOST.fullmatch(host) or parts.port == 0:
            raise ValueError(host)
    except ValueError:
        raise refusal("has no plain host name, with at most a port number") from None
    path = quote(parts.path, safe="/%:@!$&'()*+,;=")
    if not path.lower().endswith(("/", ".html", ".htm")):
        path += "/"
    page = f"{parts.scheme}://{host}{path}"
    return SiteAddress(page, urljoin(page, PREVIEW_FILE))
