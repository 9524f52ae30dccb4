"""LaTeX as MathML, with each symbol in the colour of the thing that it names."""

import html
import re

from latex2mathml.converter import convert
from markupsafe import Markup

_COLOURS = {"x": "probe", "ε": "probe", "s": "scale", "σ": "scale", "β": "beta", "c": "naive"}


def mathml(latex: str, display: str = "inline") -> Markup:
    def coloured(match: re.Match[str]) -> str:
        symbol = html.unescape(match[1])
        return f'<mi class="symbol-{_COLOURS[symbol]}">{symbol}</mi>' if symbol in _COLOURS else match[0]

    markup = convert(latex, display=display).replace(' xmlns="http://www.w3.org/1998/Math/MathML"', "")
    return Markup(re.sub(r"<mi>([^<]*)</mi>", coloured, markup.replace("\\_", "_")))
