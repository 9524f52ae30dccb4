"""The names that links have for the letter model's heads, and for a live model."""

NARROW_HEAD, WIDE_HEAD = "letters/4", "letters/wide"
LIVE = "live"
