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
    # Browsers put no space around a function's name, and draw a caret where a hat is meant.
    markup = re.sub(r"<m[io]>([a-z]{3,})</m[io]>", r'<mo lspace="0.15em" rspace="0.15em">\1</mo>', markup)
    markup = markup.replace("<mo>&#x0005E;</mo>", '<mo stretchy="false">ˆ</mo>').replace("\\_", "_")
    return Markup(re.sub(r"<mi>([^<]*)</mi>", coloured, markup))
