"""Cutting a font down with fontTools, which only a build from source has."""

from collections.abc import Set
from io import BytesIO
from pathlib import Path

from fontTools.subset import Options, Subsetter
from fontTools.ttLib import TTFont

# Kerning and ligatures; then script sizes, and the dotless letters and flat accents for hats.
_FEATURES = ["kern", "liga", "ssty", "dtls", "flac"]
_COPYRIGHT, _FAMILY, _STYLE, _UNIQUE, _FULL, _VERSION, _POSTSCRIPT = range(7)
_LICENCE, _LICENCE_ADDRESS = 13, 14
_USE_TYPO_METRICS = 1 << 7


def characters_of(source: Path) -> set[str]:
    with TTFont(source) as font:
        return set(map(chr, font.getBestCmap()))


def subset(source: Path, characters: Set[str], family: str) -> bytes:
    """Cut a WOFF2 font down to these characters, with all their sizes and parts that the MATH table names."""
    options = Options(layout_features=_FEATURES, hinting=False)
    options.name_IDs += [_LICENCE, _LICENCE_ADDRESS]
    options.drop_tables += ["STAT"]
    subsetter = Subsetter(options)
    subsetter.populate(unicodes=map(ord, characters))
    with TTFont(source, recalcTimestamp=False) as font:
        subsetter.subset(font)
        _rename(font, family)
        # Otherwise Windows makes a line as high as the font's tallest bracket.
        font["OS/2"].fsSelection |= _USE_TYPO_METRICS
        font.flavor = "woff2"
        font.save(result := BytesIO())
    return result.getvalue()


def _rename(font: TTFont, family: str) -> None:
    """Rename a subset, which must not pass for the original font, whose name is a trademark."""
    full = f"{family} {font['name'].getDebugName(_STYLE)}"
    names = {_FAMILY: family, _UNIQUE: full, _FULL: full, _POSTSCRIPT: full.replace(" ", "")}
    for record in font["name"].names:
        record.string = names.get(record.nameID, record.string)
