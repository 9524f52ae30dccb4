"""The fields' colours, which are the same in both themes."""

# Picked to maximise the least distance between any two in OKLab, under normal vision and simulated
# protanopia, deuteranopia and tritanopia, while staying light enough for dark labels.
PALETTE = (
    "#cf8055",
    "#f0b66e",
    "#f7e88e",
    "#95ceab",
    "#41a686",
    "#a0f9ee",
    "#6caef6",
    "#d3c3fe",
    "#9a80d3",
    "#e08cba",
)

# From 0 to the greatest value, falling evenly in lightness.
RAMPS = {
    "entropy": ("#fffbe3", "#bfe6c0", "#6cc3c4", "#4292c9", "#4a55ab"),
    "token": ("#f6f4f8", "#d9c8ee", "#b594dd", "#8f5fc6", "#6a2ea3"),
}
