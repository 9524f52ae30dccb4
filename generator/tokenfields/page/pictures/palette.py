"""The colours of the fields and of what is drawn on them, which are the same in both themes."""

from html import escape

INK, STATE, PAPER = "#1b1f2a", "#b80f47", "#fdfdfb"
#: The steps of a path. The embedding and the bias are in ink.
PART_COLOURS = {"attention": "#5226b0", "mlp": "#00695c", "block": "#174a94"}

# Picked to maximise the least distance between any two in OKLab, under normal vision and simulated
# protanopia, deuteranopia and tritanopia, while staying light enough for dark labels.
PALETTE = (
    "#cc8759",
    "#eeb86e",
    "#fdeb90",
    "#9cd3ae",
    "#3daf91",
    "#c3f6ee",
    "#79bbf8",
    "#8e8cd5",
    "#d9cbf9",
    "#d29cc9",
)

#: The ends of a strip's colour scale, weakest first: a flip angle in degrees, and a surprise in bits.
TINTS: dict[str, tuple[float, float]] = {"flip": (2, 0.02), "surprise": (0, 12)}

# Each ramp runs from 0 to the greatest value, and falls evenly in lightness.
RAMPS = {
    "entropy": ("#fffbe3", "#bfe6c0", "#6cc3c4", "#4292c9", "#4a55ab"),
    "token": ("#f6f4f8", "#d9c8ee", "#b594dd", "#8f5fc6", "#6a2ea3"),
}


def svg_text(words: str) -> str:
    """Escape a visible text for XML, which lacks two characters."""
    return escape(words).replace("\ufffe", "\ufffd").replace("\uffff", "\ufffd")
