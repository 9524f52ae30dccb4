"""The names that links have for the letter model's heads."""

NARROW_HEAD, WIDE_HEAD = "letters/4", "letters/wide"
