"""One colour per outcome, error type, metric and model. Each reads on light, on dark and on photographs."""

__all__ = ["ACCENT", "COLORS", "MUTED", "SERIES", "series_color"]

BLUE, AMBER, PINK, TEAL, VIOLET = "#3e7bfa", "#e9a820", "#d9519f", "#14b09a", "#9672f2"
ORANGE, SKY, BROWN, SLATE, OLIVE = "#f0662b", "#62c4ee", "#9a6a4b", "#66758c", "#9db238"
ACCENT, MUTED = BLUE, "#98a2b3"

# Neighbours differ in lightness as well as in hue, which keeps them apart without colour vision.
SERIES = (BLUE, AMBER, PINK, SKY, BROWN, OLIVE, VIOLET, SLATE, ORANGE, TEAL)

COLORS = {
    "tp": TEAL,
    "fp": ORANGE,
    "fn": VIOLET,
    "ignored": MUTED,
    "classification": PINK,
    "localization": AMBER,
    "both": BROWN,
    "duplicate": SKY,
    "background": SLATE,
    "missed": VIOLET,
    "precision": BLUE,
    "recall": AMBER,
    "f1": PINK,
    "missing_label": SKY,
    "wrong_class": PINK,
    "imprecise_box": AMBER,
    "impossible_box": BROWN,
    "loose_box": AMBER,
    "taken_by_neighbour": SKY,
    "below_confidence": MUTED,
    "cut_by_cap": BROWN,
    "never_proposed": VIOLET,
    "removed_in_merging": OLIVE,
}


def series_color(position: int) -> str:
    """The colour of the nth model, or of any other nth series."""
    return SERIES[position % len(SERIES)]
